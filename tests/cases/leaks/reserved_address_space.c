// about: A service reserves 512 MB that it never touches, and then maps and keeps 25 MB, bit by bit.
// exit: 0
// finding: growth add_segment
// report: .findings[0].bytes / 1e6 | . > 20 and . < 30 => true
#include <string.h>
#include <sys/mman.h>

#include "tests/cases/case.h"

NOINLINE void *add_segment(size_t bytes, int access)
{
    void *segment = mmap(NULL, bytes, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(segment != MAP_FAILED);
    return segment;
}

int main(void)
{
    add_segment(512 << 20, PROT_NONE);
    for (int i = 0; i < 100; i++, usleep(15000))
        memset(add_segment(256 << 10, PROT_READ | PROT_WRITE), 1, 256 << 10);
}
