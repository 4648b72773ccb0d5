#!/bin/bash
# about: Two threads fork in signal handlers at the same time, also without unwind tables. Every child returns and goes on.
. "${0%/*}/../case.sh"
ulimit -c 0
cat >app.c <<'C'
#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>
#include "tests/cases/case.h"
enum { THREADS = 2, ROUNDS = 100 };
static volatile sig_atomic_t is_child;
static _Atomic int started, handled;
static void checkpoint(int number)
{
    int saved = errno;
    pid_t child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (!(is_child |= !child))
        reap(child, 0), handled++;
    errno = saved;
}
static void *work(void *unused)
{
    free(sink = malloc(24)); /* libc's own first call takes a lock */
    int fd = open("/dev/null", O_WRONLY);
    for (started++; !is_child;) {
        CHECK(write(fd, "x", 1) == 1);
        for (int i = 0; i < 50; i++) {
            void *volatile block = malloc(24);
            free(block);
        }
    }
    _exit(write(fd, "x", 1) != 1);
}
int main(void)
{
    signal(SIGUSR1, checkpoint);
    pthread_t threads[THREADS] = {start(work, NULL), start(work, NULL)};
    while (started < THREADS)
        usleep(100);
    for (int round = 1; round <= ROUNDS; round++) {
        for (int i = 0; i < THREADS; i++)
            pthread_kill(threads[i], SIGUSR1);
        while (handled < round * THREADS)
            usleep(100);
    }
}
C
for tables in -fasynchronous-unwind-tables -fno-asynchronous-unwind-tables; do
    compile app $tables <app.c
    trace --buffer-size 256K -- ./app
done
