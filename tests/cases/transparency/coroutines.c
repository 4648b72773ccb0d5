// about: ucontext coroutines allocate on guarded 32 KiB stacks, resume on another thread, and have their stacks unmapped and reused.
// exit: 0
// leak: leak_before_yield 80000
// leak: leak_after_migration 88000
// leak: leak_after_unmap 96000
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "tests/cases/case.h"

NOINLINE void leak_before_yield(void)
{
    void *p = malloc(10000);
    CHECK(p);
    sink = p;
}

NOINLINE void leak_after_migration(void)
{
    void *p = malloc(11000);
    CHECK(p);
    sink = p;
}

NOINLINE void leak_after_unmap(void)
{
    void *p = malloc(12000);
    CHECK(p);
    sink = p;
}

static ucontext_t scheduler, task;
static int steps;

static void body(void)
{
    leak_before_yield();
    steps++;
    CHECK(swapcontext(&task, &scheduler) == 0);
    leak_after_migration();
    steps++;
}

static void *resume(void *arg)
{
    CHECK(swapcontext(&scheduler, &task) == 0);
    return arg;
}

NOINLINE static void run_one(void)
{
    size_t page = getpagesize(), size = 32768 > page ? 32768 : page;
    char *area = mmap(NULL, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(area != MAP_FAILED && mprotect(area + page, size, PROT_READ | PROT_WRITE) == 0);
    CHECK(getcontext(&task) == 0);
    task.uc_stack = (stack_t){.ss_sp = area + page, .ss_size = size};
    task.uc_link = &scheduler;
    makecontext(&task, body, 0);
    resume(NULL);
    join(start(resume, NULL));
    CHECK(munmap(area, size + 2 * page) == 0);
}

int main(void)
{
    for (int i = 0; i < 8; i++) {
        run_one();
        leak_after_unmap();
    }
    CHECK(steps == 16);
    SAY("8 coroutines finished");
    return 0;
}
