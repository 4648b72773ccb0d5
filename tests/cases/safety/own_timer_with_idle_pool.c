// about: With `ulimit -i` at 300 above what its user has in use, a program with 600 idle threads makes one POSIX timer of its own.
// truth: It succeeds untraced. Threads that do not compute must not use up the user's quota of queued signals.
// exit: 0
// env: LIBTRACE_CPU=1
#include "tests/cases/case.h"
#include <signal.h>
#include <sys/resource.h>

enum { THREADS = 600 };
static pthread_barrier_t all;

static void *idle(UNUSED void *unused)
{
    pthread_barrier_wait(&all);
    pthread_barrier_wait(&all);
    return NULL;
}

static rlim_t queued_signals(void)
{
    char line[256];
    unsigned long used = 0;
    FILE *status = fopen("/proc/self/status", "r");
    CHECK(status);
    while (fgets(line, sizeof line, status))
        sscanf(line, "SigQ: %lu", &used);
    fclose(status);
    return used;
}

int main(void)
{
    static pthread_t threads[THREADS];
    if (!getuid()) /* a user of its own, whose quota no other program draws on */
        (void)!setuid(40000 + getpid() % 20000);
    rlim_t limit = queued_signals() + 300;
    CHECK(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){limit, limit}) == 0);
    pthread_barrier_init(&all, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        threads[i] = start(idle, NULL);
    pthread_barrier_wait(&all);
    timer_t watchdog;
    CHECK(timer_create(CLOCK_MONOTONIC, NULL, &watchdog) == 0);
    pthread_barrier_wait(&all);
    for (int i = 0; i < THREADS; i++)
        join(threads[i]);
    SAY("done");
}
