// about: Every block is still pointed to at exit, but only from an unusual place.
// exit: 0
// finding: none
// report: .processes[0].heap.unreachable_bytes => 0
#include <stdint.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include "tests/cases/case.h"

static __thread void *volatile per_thread;
static char *volatile interior;
static volatile uintptr_t tagged;
static volatile int ready;

static void *hold_on_stack(UNUSED void *unused)
{
    void *volatile block = malloc(5000);
    CHECK(block && (per_thread = malloc(5100)));
    ready = 1;
    for (;;)
        pause();
    return block;
}

NOINLINE void hide(void)
{
    int ends[2];
    void **arena = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    arena[7] = malloc(5200);
    CHECK(mprotect(arena, 4096, PROT_READ) == 0);
    char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void *operand = malloc(5250);
    memcpy(code + 3, &operand, sizeof operand);
    CHECK(mprotect(code, 4096, PROT_READ | PROT_EXEC) == 0);
    CHECK(interior = malloc(5300));
    interior += 1000;
    tagged = (uintptr_t)malloc(5400) | 0xfffc000000000000;
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = malloc(5500)};
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the kernel keeps the pointer. */
    CHECK(pipe(ends) == 0 && epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, ends[0], &event) == 0);
}

int main(void)
{
    start(hold_on_stack, NULL);
    hide();
    while (!ready)
        usleep(1000);
}
