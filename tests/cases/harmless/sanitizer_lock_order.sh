#!/bin/bash
# about: ThreadSanitizer reports the same faults of locking under the library as without it, and waits are still seen.
. "${0%/*}/../case.sh"
compile locks -fsanitize=thread <<'END'
#include <threads.h>

#include "tests/cases/case.h"

#define IN_BOTH_ORDERS(locks, lock, unlock) \
    for (int i = 0; i < 2; i++) \
    CHECK(!lock(&locks[i]) && !lock(&locks[!i]) && !unlock(&locks[!i]) && !unlock(&locks[i]))

static pthread_mutex_t mutexes[2], mutex;
static pthread_rwlock_t rwlocks[2], rwlock;
static pthread_spinlock_t spins[2];

/* Each of these gives up, so the holder need not guess when it has begun to wait. */
static void *wait_in_vain(void *unused)
{
    struct timespec past = {0};
    CHECK(pthread_mutex_timedlock(&mutex, &past) == ETIMEDOUT);
    CHECK(pthread_rwlock_timedrdlock(&rwlock, &past) == ETIMEDOUT);
    CHECK(pthread_rwlock_timedwrlock(&rwlock, &past) == ETIMEDOUT);
    return unused;
}

int main(void)
{
    CHECK(!pthread_spin_init(&spins[0], 0) && !pthread_spin_init(&spins[1], 0));
    IN_BOTH_ORDERS(mutexes, pthread_mutex_lock, pthread_mutex_unlock);
    IN_BOTH_ORDERS(rwlocks, pthread_rwlock_wrlock, pthread_rwlock_unlock);
    IN_BOTH_ORDERS(spins, pthread_spin_lock, pthread_spin_unlock);

    mtx_t plain; /* which the sanitizer must not see being locked and never unlocked */
    CHECK(mtx_init(&plain, mtx_plain) == thrd_success);
    for (int i = 0; i < 2; i++)
        CHECK(mtx_lock(&plain) == thrd_success && mtx_unlock(&plain) == thrd_success);

    CHECK(!pthread_mutex_lock(&mutex) && !pthread_rwlock_wrlock(&rwlock));
    join(start(wait_in_vain, NULL));
    CHECK(!pthread_rwlock_unlock(&rwlock) && !pthread_mutex_unlock(&mutex));
}
END
export TSAN_OPTIONS=exitcode=0
faults() {
    sed -n 's/^WARNING: ThreadSanitizer: \([a-z -]*[a-z]\).*/\1/p' "$1" | paste -sd,
}
./locks 2>untraced
expect "$(faults untraced)" 'lock-order-inversion,lock-order-inversion,lock-order-inversion'
trace ./locks
expect "$(faults err)" "$(faults untraced)"
expect "$(grep -m1 ^SUMMARY err)" "$(grep -m1 ^SUMMARY untraced)"
expect "$(report '.locks | sort_by(.lock)[] | .lock, .contended')" 'mutex 1 rwlock 2'
