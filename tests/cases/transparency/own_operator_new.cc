// about: The executable replaces only the two basic operators, with a header before each block; the array, sized and nothrow forms must reach them.
// exit: 0
// leak: operator_body 20016
#include <new>

#include "tests/cases/case.h"

static int news, deletes;

extern "C" NOINLINE void *operator_body(size_t bytes)
{
    char *block = (char *)malloc(bytes + 16);
    CHECK(block);
    news++;
    return block + 16;
}

NOINLINE void *operator new(size_t bytes)
{
    return operator_body(bytes);
}

NOINLINE void operator delete(void *block) noexcept
{
    deletes++;
    free((char *)block - 16);
}

int main()
{
    sink = new char[9000];
    delete[](char *) sink;
    sink = new (std::nothrow) long;
    delete (long *)sink;
    sink = new char[20000];
    CHECK(news == 3 && deletes == 2);
    SAY("the replacements served every form");
    return 0;
}
