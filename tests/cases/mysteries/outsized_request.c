// about: This image service is small, except for a moment.
// exit: 0
// finding: peak decode_image
// truth: one image of the 400 needs a 64 MiB buffer; the others need 1 MiB each, from the same line.
// decoys: load_fonts keeps 12 MiB throughout.
#include <string.h>

#include "tests/cases/case.h"

NOINLINE void *checked_malloc(size_t bytes)
{
    void *block = malloc(bytes);
    CHECK(block);
    return memset(block, 1, bytes);
}

void *fonts;

NOINLINE void load_fonts(void)
{
    fonts = checked_malloc(12 << 20);
}

NOINLINE void decode_image(size_t bytes)
{
    free(sink = checked_malloc(bytes));
}

int main(void)
{
    load_fonts();
    for (int image = 0; image < 400; image++) {
        decode_image(image == 150 ? 64 << 20 : 1 << 20);
        usleep(500);
    }
}
