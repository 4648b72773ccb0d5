// about: This recorder's resident size climbs, while its heap stays flat.
// exit: 0
// finding: growth spool_frame
// truth: it forgets to unmap every other frame: 100 mappings of 256 KiB.
// decoys: scale_frame maps more, through the same wrapper, and unmaps it; main keeps one 32 MiB table.
#include <string.h>
#include <sys/mman.h>

#include "tests/cases/case.h"

enum { FRAME = 256 << 10 };

NOINLINE char *canvas(size_t bytes)
{
    char *pixels = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pixels != MAP_FAILED);
    memset(pixels, 1, FRAME);
    return pixels;
}

NOINLINE void scale_frame(void)
{
    CHECK(munmap(canvas(2 * FRAME), 2 * FRAME) == 0);
}

NOINLINE void spool_frame(int number)
{
    char *pixels = canvas(FRAME);
    if (number % 2)
        CHECK(munmap(pixels, FRAME) == 0);
}

int main(void)
{
    sink = canvas(32 << 20);
    for (int number = 0; number < 200; number++) {
        scale_frame();
        spool_frame(number);
        usleep(1000);
    }
}
