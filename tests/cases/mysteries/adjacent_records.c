// about: This reader gives an offset for every small field, although it goes straight through the file.
// exit: 0
// report: [.findings[].kind] | unique[] => small-io
// report: [.findings[].function] | sort[] => read_entry seek_entry
// report: .findings | all(.message | test("a buffer would save [0-9]+% of the run")) => true
// truth: read_entry skips a little between its preads, and seek_entry seeks to where it already is.
// decoys: probe makes as many reads, of the same size, all over the file.
#include <fcntl.h>

#include "tests/cases/case.h"

enum { ENTRIES = 30000, ENTRY_BYTES = 40 };

char field[16];

NOINLINE void read_entry(int fd, off_t at)
{
    CHECK(pread(fd, field, sizeof field, at) == sizeof field);
}

NOINLINE void seek_entry(int fd, off_t at)
{
    CHECK(lseek(fd, at, SEEK_SET) == at && read(fd, field, sizeof field) == sizeof field);
}

NOINLINE void probe(int fd, off_t at)
{
    CHECK(pread(fd, field, sizeof field, at) == sizeof field);
}

int main(void)
{
    int fd = open("table", O_RDWR | O_CREAT, 0600);
    CHECK(fd >= 0 && ftruncate(fd, (off_t)ENTRIES * ENTRY_BYTES) == 0);
    for (off_t i = 0; i < 2L * ENTRIES; i++)
        read_entry(fd, i % ENTRIES * ENTRY_BYTES);
    for (off_t i = 0; i < ENTRIES; i++) {
        seek_entry(fd, i * (off_t)sizeof field);
        probe(fd, i * 1237 % ENTRIES * ENTRY_BYTES);
    }
    CHECK(close(fd) == 0 && unlink("table") == 0);
}
