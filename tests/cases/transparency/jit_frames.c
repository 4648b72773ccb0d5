// about: Generated x86-64 code with no unwind tables and a frame pointer aimed at an unreadable page calls malloc and a C function.
// exit: 0
// leak: leak_called_from_jit 100000
// except: aarch64: it holds x86-64 code.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/cases/case.h"

#ifndef __x86_64__
#error "this case contains x86-64 machine code"
#endif
NOINLINE void leak_called_from_jit(void)
{
    void *p = malloc(10000);
    CHECK(p);
    sink = p;
}

int main(void)
{
    /* void *thunk(size_t argument, void *target, void *junk) */
    static const unsigned char code[] = {
        0x55,             /* push %rbp */
        0x52, 0x52,       /* push %rdx, twice */
        0x48, 0x89, 0xd5, /* mov %rdx, %rbp */
        0xff, 0xd6,       /* call *%rsi */
        0x59, 0x59,       /* pop %rcx, twice */
        0x5d, 0xc3,       /* pop %rbp; ret */
    };
    size_t page = getpagesize();
    char *area = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(area != MAP_FAILED);
    memcpy(area, code, sizeof code);
    CHECK(mprotect(area, page, PROT_READ | PROT_EXEC) == 0 &&
          mprotect(area + page, page, PROT_NONE) == 0);
    void *(*thunk)(size_t, void *, void *) = (void *(*)(size_t, void *, void *))area;
    for (int i = 0; i < 10; i++) {
        void *junk = i % 2 ? area + page + 64 : (void *)0x1234;
        void *block = thunk(30000, (void *)malloc, junk);
        CHECK(block);
        free(block);
        thunk(0, (void *)leak_called_from_jit, junk);
    }
    CHECK(munmap(area, 2 * page) == 0);
    SAY("generated code ran");
    return 0;
}
