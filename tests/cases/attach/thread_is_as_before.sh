#!/bin/bash
# The stopped thread keeps its errno, its dlerror, its signal mask and its handler of SIGSEGV, and its
# wait goes on. A thread in a long write is left alone, since a stop would cut that short.
. "${0%/*}/../attaching.sh"
compile server -ldl <<'C'
#include <dlfcn.h>
#include <signal.h>
#include "tests/cases/serving.h"
static int ends[2];
static char bulk[1 << 20];
static void on_fault(int number) { _exit(number); }
static void *wait_for_signal(void *unused)
{
    sigset_t wanted, before = {0}, after = {0};
    sigemptyset(&wanted), sigaddset(&wanted, SIGUSR1);
    pthread_sigmask(SIG_SETMASK, NULL, &before);
    CHECK(!dlopen("./missing.so", RTLD_NOW));
    be_ready();
    errno = EDOM;
    CHECK(sigwaitinfo(&wanted, NULL) == SIGUSR1 && errno == EDOM);
    pthread_sigmask(SIG_SETMASK, NULL, &after);
    CHECK(!memcmp(&before, &after, sizeof after) && signal(SIGSEGV, SIG_DFL) == on_fault);
    const char *message = dlerror();
    CHECK(message && strstr(message, "missing.so"));
    for (size_t left = sizeof bulk; left;)
        left -= read(ends[0], bulk, sizeof bulk);
    return unused;
}
static void *begin(void *unused)
{
    AWAIT(sleeps(getpid()));
    return wait_for_signal(unused);
}
int main(void)
{
    sigset_t blocked;
    sigemptyset(&blocked), sigaddset(&blocked, SIGUSR1), sigaddset(&blocked, SIGSEGV);
    signal(SIGSEGV, on_fault);
    CHECK(pipe(ends) == 0 && sigprocmask(SIG_BLOCK, &blocked, NULL) == 0);
    pthread_t waiter = start(begin, NULL);
    CHECK(write(ends[1], bulk, sizeof bulk) == sizeof bulk);
    join(waiter);
}
C
serve ./server
attach
detach
expect "$(cat err)" '*thread* of server made no call that could be seen*'
for _ in {1..8}; do # a sample must not wait for the thread to go on
    attach --cpu
    detach
done
kill -USR1 $server
stop_serving
