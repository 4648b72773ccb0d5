// about: Fast timer and profiling signals interrupt malloc, locks and I/O, and the handler does file I/O of its own.
// exit: 0
// leak: leak_during_storm 1800000
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

#include "tests/cases/case.h"

NOINLINE void leak_during_storm(void)
{
    void *p = malloc(9000);
    CHECK(p);
    sink = p;
}

static atomic_int handled;
static int null_fd;

static void tick(int number)
{
    int saved = errno, fd = open("/dev/zero", O_RDONLY);
    char byte = (char)number;
    if (fd < 0 || read(fd, &byte, 1) != 1 || write(null_fd, &byte, 1) != 1 || close(fd) != 0)
        _exit(98);
    handled++;
    errno = saved;
}

int main(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct sigaction action = {.sa_handler = tick}; /* no SA_RESTART */
    struct itimerval fast = {{0, 200}, {0, 200}}, off = {{0, 0}, {0, 0}};
    CHECK((null_fd = open("/dev/null", O_WRONLY)) >= 0);
    CHECK(sigaction(SIGPROF, &action, NULL) == 0 && sigaction(SIGALRM, &action, NULL) == 0);
    CHECK(setitimer(ITIMER_PROF, &fast, NULL) == 0 && setitimer(ITIMER_REAL, &fast, NULL) == 0);
    for (int round = 0; round < 200 || handled < 500; round++) {
        pthread_mutex_lock(&lock);
        churn(200);
        CHECK(write(null_fd, "x", 1) == 1);
        pthread_mutex_unlock(&lock);
        if (round < 200)
            leak_during_storm();
    }
    CHECK(setitimer(ITIMER_PROF, &off, NULL) == 0 && setitimer(ITIMER_REAL, &off, NULL) == 0);
    SAY("storm survived");
    return 0;
}
