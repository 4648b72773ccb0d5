// about: Less common calls reach the totals. On newer glibc, dprintf no longer goes through the stream tables.
// exit: 0
// env: LIBTRACE_MIN_WAIT_TIME=0
// report: .files[] | select(.path | endswith("/notes")) | .written_bytes => 500
// sql: select sum(name = 'posix_fallocate'), sum(name = 'lseek'), sum(name = 'tee') from slice => 1 20 1
#include <fcntl.h>

#include "tests/cases/case.h"

int main(void)
{
    int notes = open("notes", O_WRONLY | O_CREAT, 0600), first[2], second[2];
    for (int i = 0; i < 100; i++)
        CHECK(dprintf(notes, "%04d\n", i) == 5);
    CHECK(posix_fallocate(notes, 0, 4096) == 0);
    for (int i = 0; i < 20; i++)
        CHECK(lseek(notes, i, SEEK_SET) == i);
    CHECK(pipe(first) == 0 && pipe(second) == 0 && write(first[1], "abc", 3) == 3);
    CHECK(tee(first[0], second[1], 3, 0) == 3);
}
