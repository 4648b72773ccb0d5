// about: A timer's handler forks, as a supervisor's does, in the middle of file and mapping calls; each child works and exits there.
// exit: 0
// leak: leak_in_child 2000000
// env: LIBTRACE_BUFFER_SIZE=256K
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "tests/cases/case.h"

static volatile sig_atomic_t forks;

NOINLINE void leak_in_child(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

static void arm(void)
{
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 200}, NULL);
}

static void split(UNUSED int number)
{
    pid_t pid = fork();
    if (pid == 0) {
        leak_in_child();
        _exit(0);
    }
    reap(pid, 0);
    if (++forks < 100)
        arm();
}

int main(void)
{
    int fd = open("/dev/null", O_WRONLY);
    signal(SIGALRM, split);
    arm();
    while (forks < 100) {
        CHECK(write(fd, "x", 1) == 1);
        void *page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(page != MAP_FAILED && munmap(page, 4096) == 0);
    }
    SAY("every child ran");
    return 0;
}
