#!/bin/bash
# about: With glibc's lock elision on, a mutex is left as glibc would leave it, and a wait for one is still seen.
# note: On a processor or a glibc without elision, this checks the ordinary path.
. "${0%/*}/../case.sh"
compile locks <<'END'
#include "tests/cases/case.h"

static pthread_mutex_t first, second, busy;

static void *wait_for_it(void *unused)
{
    CHECK(pthread_mutex_lock(&busy) == 0 && pthread_mutex_unlock(&busy) == 0);
    return unused;
}

static void show(pthread_mutex_t *mutex)
{
    CHECK(pthread_mutex_lock(mutex) == 0);
    int kind = mutex->__data.__kind, users = mutex->__data.__nusers, owned = !!mutex->__data.__owner;
    CHECK(pthread_mutex_unlock(mutex) == 0);
    printf("kind %d, users %d, owned %d\n", kind, users, owned);
}

int main(void)
{
    show(&first);
    show(&second);
    CHECK(pthread_mutex_lock(&busy) == 0);
    pthread_t waiter = start(wait_for_it, NULL);
    while (__atomic_load_n(&busy.__data.__lock, __ATOMIC_RELAXED) != 2)
        usleep(1000);
    CHECK(pthread_mutex_unlock(&busy) == 0);
    join(waiter);
}
END
export GLIBC_TUNABLES=glibc.elision.enable=1
./locks >untraced
trace ./locks
expect "$(cat out)" "$(cat untraced)"
expect "$(report '.locks[] | .lock, .contended')" 'busy 1'
