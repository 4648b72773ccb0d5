/* Waits for an initializer that another thread is running. Running it is no wait, so the real
 * function gets a routine of ours, which tells the two apart. That leaves nothing to clean up, so
 * an exception or a cancellation just passes through. */
#include <threads.h>

#include "preload/calls/waits.h"
#include "preload/hooks/locking.h"
#include "preload/stacks/modules.h"
#include "preload/sync/signalling.h"

enum { RUNNING = 1, DONE = 2 }; /* glibc's bits */
enum { INITIALIZERS = 128 };

#define ONCE_TYPE(label) CALL_TYPE_WITH(label, WAIT, OTHER, TRAIT_AWAITS_SIGNAL)

typedef int once_function(pthread_once_t *once, void (*routine)(void));

struct attempt {
    struct call call;
    pthread_once_t *once;
    void (*routine)(void);
    bool ran;
};

/* Another interposer, such as ThreadSanitizer, must see every call, and has bits of its own. */
static enum { PROVIDER_UNKNOWN, PROVIDER_GLIBC, PROVIDER_OTHER } provider;
static __thread struct attempt *latest_attempt;

/* Who last began to initialize what: half of a hash, above a tid. */
static BULKY _Atomic uint64_t initializers[INITIALIZERS];

static uint64_t hash_of(const pthread_once_t *once)
{
    return key_mix(0, (uintptr_t)once);
}

static int32_t initializer_of(const pthread_once_t *once)
{
    uint64_t hash = hash_of(once), entry = LOAD(&initializers[hash % INITIALIZERS]);
    return entry >> 32 == hash >> 32 ? (int32_t)entry : 0;
}

static void initialize(void)
{
    struct attempt *attempt = latest_attempt;
    attempt->ran = true;
    wait_end(&attempt->call, 0); /* it takes over from one that failed */
    uint64_t hash = hash_of(attempt->once), entry = hash >> 32 << 32 | (uint32_t)current->tid;
    STORE(&initializers[hash % INITIALIZERS], entry);
    attempt->routine();
    wake_announce(signalling_key(attempt->once));
    atomic_compare_exchange_strong(&initializers[hash % INITIALIZERS], &entry, 0);
}

static void begin_wait(struct attempt *attempt, struct call_type *type,
                       const struct unwind_origin *origin)
{
    if (call_enter(&attempt->call, type, EVENT_WAIT, origin)) {
        attempt->call.event.place = modules_place((uintptr_t)attempt->once);
        attempt->call.event.joined_tid = initializer_of(attempt->once);
        call_start(&attempt->call);
    }
}

static int attempt_once(once_function *real, pthread_once_t *once, void (*routine)(void),
                        struct call_type *type, const struct unwind_origin *origin)
{
    struct attempt attempt = {.once = once, .routine = routine}, *interrupted = latest_attempt;
    bool is_running = __atomic_load_n(once, __ATOMIC_RELAXED) & RUNNING;
    if (is_running)
        begin_wait(&attempt, type, origin);
    uint64_t start = clock_ticks();
    latest_attempt = &attempt;
    int result = real(once, initialize);
    latest_attempt = interrupted;
    if (attempt.ran)
        return result;
    if (!is_running) { /* another thread began just after we had looked */
        begin_wait(&attempt, type, origin);
        attempt.call.event.start = start;
    }
    wait_end_woken(&attempt.call, 0, signalling_key(once));
    return result;
}

static ALWAYS_INLINE bool is_done(const pthread_once_t *once)
{
    return provider == PROVIDER_GLIBC && __atomic_load_n(once, __ATOMIC_ACQUIRE) & DONE;
}

/* Allocators and sanitizers start up through these calls, so they must not start the library. */
static bool is_recorded(const pthread_once_t *once)
{
    if (provider == PROVIDER_UNKNOWN)
        provider = locking_is_glibcs("pthread_once") && locking_is_glibcs("call_once")
                       ? PROVIDER_GLIBC
                       : PROVIDER_OTHER;
    return provider == PROVIDER_GLIBC && current->slot && !image.clock_forbidden && !is_done(once);
}

static NOINLINE int posix_once_recorded(pthread_once_t *once, void (*routine)(void))
{
    return attempt_once(REAL(pthread_once), once, routine, ONCE_TYPE("pthread_once"), CALLER);
}

static NOINLINE int posix_once_slowly(pthread_once_t *once, void (*routine)(void))
{
    return is_recorded(once) ? posix_once_recorded(once, routine)
                             : REAL(pthread_once)(once, routine);
}

HOOK int pthread_once(pthread_once_t *once, void (*routine)(void))
{
    return LIKELY(is_done(once)) ? 0 : posix_once_slowly(once, routine);
}

/* C11's flag is the same inside. */
static NOINLINE void c11_once_slowly(once_flag *flag, void (*routine)(void))
{
    if (is_recorded(&flag->__data))
        attempt_once(REAL(pthread_once), &flag->__data, routine, ONCE_TYPE("call_once"), CALLER);
    else
        REAL(call_once)(flag, routine);
}

HOOK void call_once(once_flag *flag, void (*routine)(void))
{
    if (UNLIKELY(!is_done(&flag->__data)))
        c11_once_slowly(flag, routine);
}
