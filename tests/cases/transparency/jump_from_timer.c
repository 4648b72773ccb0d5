// about: A fast timer's handler jumps out of whatever file or mapping call is running, 2,000 times.
// exit: 0
// env: LIBTRACE_BUFFER_SIZE=256K
// leak: leak_afterwards 20000
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "tests/cases/case.h"

NOINLINE void leak_afterwards(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

static sigjmp_buf again;
static volatile int jumps;

static void jump(UNUSED int number)
{
    siglongjmp(again, 1);
}

int main(void)
{
    static _Alignas(65536) char page[65536];
    int fd = open("/dev/null", O_WRONLY);
    signal(SIGALRM, jump);
    if (sigsetjmp(again, 1) == 0)
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    for (jumps++; jumps < 2000;) {
        CHECK(write(fd, "x", 1) == 1 && access(".", F_OK) == 0);
        CHECK(mmap(page, 4096, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == page);
    }
    signal(SIGALRM, SIG_IGN);
    leak_afterwards();
    SAY("landed every time");
    return 0;
}
