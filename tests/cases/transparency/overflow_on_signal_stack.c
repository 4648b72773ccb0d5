// about: Overflows its stack, and handles that on a guarded signal stack with 2 KiB to spare, where it makes its first file calls and exits.
// flags: -Wl,-z,now
// exit: 7
// leak: leak_before_overflow 20000
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>

#include "tests/cases/case.h"

NOINLINE void leak_before_overflow(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

static char *volatile handler_frame;

static void measure(UNUSED int number)
{
    handler_frame = __builtin_frame_address(0);
}

static void report(UNUSED int number)
{
    int fd = open("crash.log", O_WRONLY | O_CREAT, 0600);
    _exit(write(fd, "overflow", 8) == 8 && close(fd) == 0 ? 7 : 1);
}

static void handle(int number, void (*handler)(int), size_t bytes, char *stack)
{
    CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = bytes}, NULL) == 0);
    CHECK(!sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK},
                     NULL));
}

NOINLINE static int descend(int depth)
{
    volatile char room[1000] = {0};
    return depth < 0 ? 0 : descend(depth + 1) + room[0];
}

int main(void)
{
    enum { ROOM = 65536 };
    char *guard = mmap(NULL, 2 * ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(guard != MAP_FAILED && mprotect(guard + ROOM, ROOM, PROT_READ | PROT_WRITE) == 0);
    handle(SIGUSR1, measure, ROOM, guard + ROOM);
    raise(SIGUSR1);
    handle(SIGSEGV, report, guard + 2 * ROOM - handler_frame + 2048, guard + ROOM);
    leak_before_overflow();
    return descend(0);
}
