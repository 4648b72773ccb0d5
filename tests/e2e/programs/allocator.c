/* Prints usable sizes, by which allocators can be told apart, and leaks 20,000 bytes. */
#include <malloc.h>

#include "tests/cases/case.h"

NOINLINE void leak_block(void)
{
    CHECK(sink = malloc(20000));
}

int main(void)
{
    for (size_t bytes = 1; bytes < 100000; bytes = bytes * 3 + 1) {
        void *block = malloc(bytes);
        printf("%zu\n", malloc_usable_size(block));
        free(block);
    }
    leak_block();
    return 0;
}
