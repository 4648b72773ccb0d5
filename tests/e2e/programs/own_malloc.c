/* An executable whose own allocator comes before any preloaded one. It leaks. */
#include <string.h>

#include "tests/cases/case.h"

static _Alignas(16) char arena[1 << 20];
static size_t used;

void *malloc(size_t bytes)
{
    size_t start = used;
    used += (bytes + 16) & ~(size_t)15;
    CHECK(used < sizeof arena / 2);
    return arena + start;
}

void *calloc(size_t count, size_t bytes)
{
    return malloc(count * bytes ?: 1);
}

void *realloc(void *old, size_t bytes)
{
    void *block = malloc(bytes);
    return old ? memmove(block, old, bytes) : block;
}

void free(UNUSED void *block)
{
}

int main(void)
{
    CHECK(sink = malloc(20000));
    return 0;
}
