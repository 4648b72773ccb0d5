// about: A program with neither unwind tables nor frame pointers leaks through its xmalloc.
// truth: The callers of xmalloc cannot be found. The stack, the finding and a note say so.
// flags: -fno-asynchronous-unwind-tables -fno-unwind-tables -fomit-frame-pointer
// exit: 0
// report: .findings[0] | .function, (.message | contains("may only be a wrapper")) => xmalloc true
// report: .notes[].message | select(contains("end early")) | contains("-fasynchronous-unwind-tables") => true
// sql: select count(*) > 0 from stack_profile_frame where name = '[incomplete]' => 1
#include "tests/cases/case.h"

NOINLINE void *xmalloc(size_t bytes)
{
#ifdef __x86_64__
    __asm__ volatile("mov $1, %%ebp" : : : "rbp");
#else
    __asm__ volatile("mov x29, 1" : : : "x29");
#endif
    void *block = malloc(bytes);
    CHECK(block);
    return block;
}

int main(void)
{
    for (int i = 0; i < 20; i++)
        sink = xmalloc(60000);
    SAY("done");
    return 0;
}
