// about: Lookups in this key-value store stall for milliseconds although they do almost no work. Which function is to blame?
// flags: -DTAIL_UNLOCK
// exit: 0
// finding: contention checkpoint_journal
// truth: it holds store_lock across write + fsync, 40 times; the three lookup threads are only victims.
// decoys: lookup_key does the waiting; bump_stats takes another lock more often; idle_janitor waits longest, on a condvar.
// note: fsync is free on tmpfs and some virtual disks, so a 5 ms sleep stands in for the device's latency.
// harder: with -DTAIL_UNLOCK the unlock is a tail call, as -O2 normally makes it, so the culprit is absent from the unlocker's stack.
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/noinline.h"

pthread_mutex_t store_lock = PTHREAD_MUTEX_INITIALIZER, stats_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t janitor_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t janitor_wake = PTHREAD_COND_INITIALIZER;
long store[4096], stats;
atomic_int done;

/* Everyone locks and unlocks through these, so the immediate caller says nothing. */
NOINLINE void lock(pthread_mutex_t *m)
{
    if (pthread_mutex_lock(m))
        abort();
}
NOINLINE void unlock(pthread_mutex_t *m)
{
    if (pthread_mutex_unlock(m))
        abort();
}

NOINLINE void bump_stats(void)
{
    lock(&stats_lock);
    stats++;
    unlock(&stats_lock);
    asm volatile("");
}

NOINLINE long lookup_key(long k)
{
    lock(&store_lock);
    long v = store[k % 4096]++;
    unlock(&store_lock);
    return v;
}

NOINLINE void checkpoint_journal(int fd)
{
    lock(&store_lock);
    if (pwrite(fd, store, sizeof store, 0) < 0 || fsync(fd) < 0)
        exit(1);
    usleep(5000);
    unlock(&store_lock);
#ifndef TAIL_UNLOCK
    asm volatile(""); /* keeps this frame on the stack during the unlock */
#endif
}

NOINLINE void *client(void *arg)
{
    for (long k = 0; !done; k++) {
        lookup_key(k);
        for (int i = 0; i < 10; i++)
            bump_stats();
        usleep(200);
    }
    return arg;
}

NOINLINE void *idle_janitor(void *arg)
{
    lock(&janitor_lock);
    while (!done)
        pthread_cond_wait(&janitor_wake, &janitor_lock);
    unlock(&janitor_lock);
    return arg;
}

int main(void)
{
    char path[] = "journal.XXXXXX";
    int fd = mkstemp(path);
    if (fd < 0)
        return 1;
    pthread_t t[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&t[i], NULL, i ? client : idle_janitor, NULL);
    for (int i = 0; i < 40; i++) {
        usleep(5000);
        checkpoint_journal(fd);
    }
    lock(&janitor_lock);
    done = 1;
    pthread_cond_signal(&janitor_wake);
    unlock(&janitor_lock);
    for (int i = 0; i < 4; i++)
        pthread_join(t[i], NULL);
    close(fd);
    unlink(path);
    puts("store closed");
    return 0;
}
