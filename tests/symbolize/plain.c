/* The C fixture. */
#include "tests/symbolize/marks.h"

long table[8];
static volatile int counter;

#define TEN(code) code code code code code code code code code code

/* --gc-sections drops this, and leaves debug data that covers the start of the address space. */
void never_called(void) /* NOLINT(readability-function-size): it must reach the live code */
{
    TEN(TEN(TEN(counter += counter * 12345 + 678;)))
}

INLINED void inner(int middle_line, int outer_line)
{
    MARK("inner:%d middle:%d outer:%d", __LINE__, middle_line, outer_line);
}

INLINED void middle(int outer_line)
{
    for (int i = 0; i <= counter; i++)
        inner(__LINE__, outer_line);
}

PHYSICAL void outer(void)
{
    middle(__LINE__);
    MARK("outer:%d", __LINE__);
}

/* GCC makes a clone of this for its only argument. */
PHYSICAL static void cloned(int constant)
{
    static int calls[4];
    MARK("cloned:%d", __LINE__);
    counter = calls[counter]++ * constant;
#ifdef __clang__
    mark_data(&calls[1], "cloned.calls+4");
#else
    mark_data(&calls[1], "calls+4");
#endif
}

PHYSICAL void __internal_name(void)
{
    MARK("public_name:%d", __LINE__);
}
void public_name(void) __attribute__((weak, alias("__internal_name")));
void public_name64(void) __attribute__((alias("__internal_name")));

int main(void)
{
    outer();
    cloned(7);
    public_name();
    public_name64();
    mark_data(&table[3], sizeof(long) == 8 ? "table+24" : "table+12");
    mark_data(&counter, "counter+0");
    return 0;
}
