// about: The page faults are in a mapped file. Fresh memory of as many pages is never touched, and is not blamed.
// exit: 0
// report: [.time_parts[] | select(.kind == "kernel").function | values] | length => 0
#include "tests/cases/case.h"
#include <fcntl.h>
#include <sys/mman.h>

enum { FILE_BYTES = 8 << 20, ROUNDS = 16, RESERVED_BYTES = 4 << 20 };

NOINLINE void reserve(void)
{
    sink = mmap(NULL, RESERVED_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(sink != MAP_FAILED);
}

NOINLINE void scan(int fd)
{
    volatile char *data = mmap(NULL, FILE_BYTES, PROT_READ, MAP_PRIVATE, fd, 0);
    CHECK(data != MAP_FAILED);
    for (int at = 0; at < FILE_BYTES; at += 4096)
        CHECK(!data[at]);
    CHECK(munmap((void *)data, FILE_BYTES) == 0);
}

int main(void)
{
    int fd = open("table", O_RDWR | O_CREAT, 0600);
    CHECK(fd >= 0 && ftruncate(fd, FILE_BYTES) == 0);
    reserve();
    for (int round = 0; round < ROUNDS; round++)
        scan(fd);
}
