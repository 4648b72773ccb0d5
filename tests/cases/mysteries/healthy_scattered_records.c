// about: An index reads small records at scattered offsets of a large file, each one once.
// exit: 0
// finding: none
// truth: No two reads are adjacent, so a buffer would save no call and would move more bytes.
#include <fcntl.h>

#include "tests/cases/case.h"

NOINLINE int fetch_record(int fd, off_t at)
{
    char record[48];
    CHECK(pread(fd, record, sizeof record, at) == sizeof record);
    return record[0];
}

int main(void)
{
    int fd = open("pack", O_RDWR | O_CREAT, 0600), sum = 0;
    CHECK(fd >= 0 && ftruncate(fd, 3001L << 16) == 0);
    for (long i = 0; i < 3000; i++)
        sum += fetch_record(fd, (i * 1237 % 3001) << 16);
    printf("%d\n", sum);
    CHECK(close(fd) == 0 && unlink("pack") == 0);
}
