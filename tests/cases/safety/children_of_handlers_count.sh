#!/bin/bash
# about: Children that return from a signal handler into any of our hooks are recorded, and leave their parent's totals alone.
. "${0%/*}/../case.sh"
compile app <<'C'
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include "tests/cases/case.h"
enum { FORKS = 150 };
static volatile sig_atomic_t is_child, forks;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int in_handler, afterwards;
static void arm(void) { setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 200}, NULL); }
static void checkpoint(int number)
{
    int saved = errno;
    pid_t child = fork();
    if (!child && forks % 3 == 0 && (child = fork())) /* as a daemon does */
        _exit((reap(child, 0), 0));
    if ((is_child = !child))
        CHECK(write(in_handler, "x", 1) == 1);
    else if (reap(child, 0), ++forks < FORKS)
        arm();
    errno = saved;
}
static void work(int fd)
{
    pthread_mutex_lock(&lock);
    churn(2);
    pthread_mutex_unlock(&lock);
    CHECK(write(fd, "x", 1) == 1);
    CHECK(munmap(mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096) == 0);
}
int main(int count, char **words)
{
    static char room[256 << 10];
    int own = open("/dev/null", O_WRONLY), rounds = 0;
    in_handler = creat("in_handler", 0600), afterwards = creat("afterwards", 0600);
    CHECK(sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL) == 0);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = checkpoint, .sa_flags = count > 1 ? SA_ONSTACK : 0}, NULL);
    for (arm(); forks < FORKS && !is_child; rounds++)
        work(own);
    if (is_child)
        _exit((work(afterwards), 0));
    printf("%d\n", rounds);
}
C
writes() { report ".files[] | select(.path | endswith(\"$1\")) | .writes" "${@:2}"; }
check() {
    trace --buffer-size 256K "$@"
    expect "$(writes in_handler) $(writes afterwards)" '150 150'
    expect "$(writes /dev/null --pid "$(report '.processes | min_by(.start_ns) | .pid')")" "$(cat out)"
}
check -- ./app
check --exact -- ./app on_signal_stack
check --stack-depth 0 -- ./app
