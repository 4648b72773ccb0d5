// about: This importer is slow although its input is small.
// exit: 0
// finding: small-io parse_records
// truth: it makes 30000 reads of 8 B through read_fully.
// decoys: checksum_input reads the same file 20 times through the same function, in large blocks.
#include <fcntl.h>

#include "tests/cases/case.h"

char block[240000];

NOINLINE void read_fully(int fd, char *data, size_t bytes)
{
    for (ssize_t got; bytes; data += got, bytes -= got)
        CHECK((got = read(fd, data, bytes)) > 0);
}

NOINLINE void checksum_input(int fd)
{
    CHECK(lseek(fd, 0, SEEK_SET) == 0);
    read_fully(fd, block, sizeof block);
    sink = block;
}

NOINLINE void parse_records(int fd)
{
    CHECK(lseek(fd, 0, SEEK_SET) == 0);
    for (size_t at = 0; at < sizeof block; at += 8)
        read_fully(fd, block + at, 8);
}

int main(void)
{
    int fd = open("records.bin", O_RDWR | O_CREAT, 0600);
    CHECK(write(fd, block, sizeof block) == sizeof block);
    for (int pass = 0; pass < 20; pass++)
        checksum_input(fd);
    parse_records(fd);
    CHECK(close(fd) == 0 && unlink("records.bin") == 0);
}
