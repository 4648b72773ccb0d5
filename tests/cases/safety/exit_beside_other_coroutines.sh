#!/bin/bash
# about: A thread computes at the end of a tiny stack when main returns, however the program has guarded that stack.
# note: makecontext is told of a large stack, and so stands for a switch that is written in assembly.
. "${0%/*}/../case.sh"
ulimit -c 0
compile app <<'C'
/* app GUARD COUNT [mapped]: the thread runs on the first of COUNT stacks */
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include "tests/cases/case.h"
static volatile int running;
static size_t page;
static void body(void)
{
    volatile char filler[page - 400];
    for (filler[0] = 0;; running = 1)
        continue;
}
static void *run(void *stack)
{
    static ucontext_t coroutine;
    CHECK(getcontext(&coroutine) == 0);
    coroutine.uc_stack = *(stack_t *)stack;
    makecontext(&coroutine, body, 0);
    return (void *)(long)setcontext(&coroutine);
}
int main(int argc, char **words)
{
    int count = atoi(words[2]), is_opened = !strcmp(words[1], "opened");
    page = getpagesize();
    char *pool = mmap(NULL, 2 * page * count, is_opened ? PROT_NONE : PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    stack_t stack = {.ss_sp = pool + 2 * page - (1 << 20), .ss_size = 1 << 20};
    if (!strcmp(words[1], "none")) { /* what lies below is a file's, and must stay as it is */
        FILE *data = fopen("data", "r+");
        CHECK(mmap(pool, page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fileno(data), 0) == pool);
        stack = (stack_t){.ss_sp = pool + page, .ss_size = page};
    } else {
        int access = is_opened ? PROT_READ | PROT_WRITE : PROT_NONE;
        for (char *at = pool + is_opened * page; at < pool + 2 * page * count; at += 2 * page)
            CHECK(argc > 3 ? mmap(at, page, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == at
                           : mprotect(at, page, access) == 0);
    }
    for (int i = 0; i < 2000; i++) /* large stacks, which must not crowd out the small ones */
        CHECK(mprotect(mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), page, PROT_NONE) == 0);
    start(run, &stack);
    while (!running)
        usleep(1000);
    return 7;
}
C
head -c 65536 /dev/zero | tee data >zeros
while read -r scanned layout; do
    # shellcheck disable=SC2086
    "$libtrace" run --quiet --leaks all -o t.pftrace -- ./app $layout
    expect "$layout: $? $(report '.processes[0].end, .processes[0].heap.unreachable_bytes != null')" "$layout: 7 exit $scanned"
done <<'LAYOUTS'
true closed 1
true closed 600
true closed 3 mapped
true opened 600
true opened 3 mapped
false closed 3000
false opened 3000
false none 1
LAYOUTS
cmp data zeros || fail "the signal's frame is in the program's file"
