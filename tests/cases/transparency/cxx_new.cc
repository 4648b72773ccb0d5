// about: Plain, array, aligned and nothrow new, with a new_handler that allocates and a bad_alloc thrown through the allocator.
// flags: -std=c++17
// exit: 0
// leak: leak_by_new 12000
// leak: leak_by_array_new 13000
// leak: leak_by_aligned_new 16384
// leak: leak_by_nothrow_new 14000
// leak: leak_in_new_handler 15000
#include <errno.h>
#include <new>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/cases/case.h"

struct Plain {
    char bytes[12000];
};
struct alignas(256) Wide {
    char bytes[16384];
};
extern "C" NOINLINE void leak_by_new(void)
{
    void *p = new Plain;
    CHECK(p);
    sink = p;
}

extern "C" NOINLINE void leak_by_array_new(void)
{
    void *p = new char[13000];
    CHECK(p);
    sink = p;
}

extern "C" NOINLINE void leak_by_aligned_new(void)
{
    void *p = new Wide;
    CHECK(p);
    sink = p;
}

extern "C" NOINLINE void leak_by_nothrow_new(void)
{
    void *p = new (std::nothrow) char[14000];
    CHECK(p);
    sink = p;
}

extern "C" NOINLINE void leak_in_new_handler(void)
{
    void *p = malloc(15000);
    CHECK(p);
    sink = p;
}

static void on_exhaustion()
{
    leak_in_new_handler();
    std::set_new_handler(nullptr);
}

int main()
{
    volatile size_t huge = SIZE_MAX / 4;
    bool caught = false;
    std::set_new_handler(on_exhaustion);
    try {
        sink = new char[huge];
    } catch (const std::bad_alloc &) {
        caught = true;
    }
    CHECK(caught);
    sink = new (std::nothrow) char[huge];
    CHECK(sink == nullptr);
    leak_by_new();
    leak_by_array_new();
    leak_by_nothrow_new();
    leak_by_aligned_new();
    CHECK((uintptr_t)sink % 256 == 0);
    SAY("bad_alloc caught");
}
