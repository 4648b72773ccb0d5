#!/bin/bash
# about: With --leaks all, SIGTERM finds a thread on a stack with no room for a signal. The status is
# the untraced one, and just the lost block is reported. The stack that we use instead is not seen.
. "${0%/*}/../case.sh"
compile server <<'C'
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include "tests/cases/await.h"
enum { STACK_BYTES = 2048, BLOCKS = 1000 };
static void *volatile *volatile table;
static char *volatile stack;
static volatile int spins;
NOINLINE void load_certificate(void)
{
    void *volatile old[4000]; /* its pointer stays, far below the stack pointer */
    old[0] = calloc(1, 70000);
    (void)old[0];
}
NOINLINE void wipe_stack(void) { explicit_bzero((char[40000]){0}, 40000); }
static void spin(void) { for (;;) spins = 1; }
static void *on_coroutine(UNUSED void *arg)
{
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    makecontext(&context, spin, 0);
    return setcontext(&context), NULL;
}
static void *lose_and_spin(UNUSED void *arg)
{
    load_certificate();
    churn(100); /* so that no register keeps the pointer */
    return spin(), NULL;
}
static char *guarded(void)
{
    char *start = mmap(NULL, 1 << 17, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(start + (1 << 16), 1 << 16, PROT_READ | PROT_WRITE) == 0);
    return start + (1 << 16);
}
#define IS(way) (strcmp(words[1], way) == 0)
int main(UNUSED int count, char **words)
{
    stack_t told, own = {.ss_sp = guarded(), .ss_size = IS("small") ? 5120 : 1 << 16};
    CHECK(sigaltstack(&own, &told) == 0 && told.ss_flags == SS_DISABLE && !told.ss_sp);
    if (!IS("small"))
        CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &told) == 0 && told.ss_sp == own.ss_sp);
    table = calloc(BLOCKS, sizeof *table);
    stack = IS("guarded") ? guarded() : malloc(STACK_BYTES);
    for (int i = 0; i < BLOCKS; i++)
        table[i] = calloc(1, 500);
    bool has_coroutine = IS("heap") || IS("guarded");
    if (has_coroutine)
        load_certificate(), churn(100), wipe_stack();
    pthread_t spinner = start(has_coroutine ? on_coroutine : lose_and_spin, NULL);
    AWAIT(spins);
    pthread_kill(IS("halted") || IS("small") ? pthread_self() : spinner, SIGTERM);
    for (;;)
        pause();
}
C
for way in heap guarded signalled halted small; do
    ("$libtrace" run --leaks all -o t.pftrace ./server $way; exit) 2>err
    expect "$way: status $?" "$way: status 143"
    expect "$way: $(report '.findings[] | select(.kind == "leak") | .function, .bytes')" \
        "$way: load_certificate 70000"
done
