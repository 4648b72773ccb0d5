#include "preload/hooks/locking.h"

enum { NS_PER_SECOND = 1000000000 };

enum lock_method locking_method;

bool locking_is_glibcs(const char *function)
{
    const struct link_map *owner = NULL;
    /* Before glibc 2.34, the second marks libpthread. */
    return real_find(function, NULL, &owner) &&
           (real_find_in(owner, "gnu_get_libc_version", NULL) ||
            real_find_in(owner, "__pthread_register_cancel", NULL));
}

/* With elision on, glibc marks a default mutex when it is first locked, and counts no users. */
static bool glibc_elides(void)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    REAL(pthread_mutex_lock)(&mutex);
    bool elides = mutex.__data.__kind != 0 || mutex.__data.__nusers != 1;
    REAL(pthread_mutex_unlock)(&mutex);
    return elides;
}

COLD void locking_choose_method(void)
{
    bool alone =
        locking_is_glibcs("pthread_mutex_lock") && locking_is_glibcs("pthread_mutex_trylock") &&
        locking_is_glibcs("pthread_mutex_unlock") && locking_is_glibcs("pthread_rwlock_rdlock") &&
        locking_is_glibcs("pthread_rwlock_wrlock") && locking_is_glibcs("pthread_spin_lock") &&
        locking_is_glibcs("mtx_lock");
    locking_method = alone && !glibc_elides() ? METHOD_TRY : METHOD_LOOK;
}

lock_probe *locking_if_valid(lock_probe *probe, clockid_t clock, const struct timespec *deadline)
{
    bool valid = (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && deadline &&
                 deadline->tv_nsec >= 0 && deadline->tv_nsec < NS_PER_SECOND;
    return valid ? probe : NULL;
}

NOINLINE int locking_unlock_slowly(void *lock, bool is_mutex, void *_Atomic *real, const char *name)
{
    if (!lock_pop_quiet(lock, is_mutex))
        lock_releasing(lock, QUICK_CALLER);
    int (*unlock)(void *) = LOAD(real) ? LOAD(real) : real_resolve(real, name, NULL);
    return unlock(lock);
}
