#!/bin/bash
# about: A thread computes at the end of a tiny stack when main returns, however the program has guarded that stack.
# note: makecontext is told of a large stack, and so stands for a switch that is written in assembly.
. "${0%/*}/../case.sh"
ulimit -c 0
compile app <<'C'
/* app GUARD COUNT: the thread runs on the first of COUNT stacks */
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
        for (char *guard = pool; guard < pool + 2 * page * count; guard += 2 * page)
            CHECK(mprotect(guard + is_opened * page, page, is_opened ? PROT_READ | PROT_WRITE : PROT_NONE) == 0);
    }
    start(run, &stack);
    while (!running)
        usleep(1000);
    return 7;
}
C
head -c 65536 /dev/zero | tee data >zeros
for layout in 'closed 1' 'closed 100' 'closed 1000' 'opened 100' 'opened 1000' 'none 1'; do
    # shellcheck disable=SC2086
    "$libtrace" run --quiet -o t.pftrace -- ./app $layout
    expect "$layout: $? $(report '.processes[0].end')" "$layout: 7 exit"
done
cmp data zeros || fail "the signal's frame is in the program's file"
