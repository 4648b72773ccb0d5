#include "preload/sync/futexes.h"

#include "preload/sync/signalling.h"

/* A Mutex is one word. An RwLock is a state, on which readers wait, and then a counter, on which
 * writers do. */
enum {
    MUTEX_CONTENDED = 2,
    HOLDERS = (1 << 30) - 1,
    READERS_WAIT = 1 << 30,
    MOST_READERS = 1 << 16
};
#define WRITERS_WAIT (1u << 31)
#define PARKED UINT32_MAX /* also the state of an RwLock for which both kinds wait */

enum { GUARD_HAS_WAITERS = 0x10100 }; /* libstdc++'s, of a static that is being initialized */
enum { MAX_EVENTS_UNDER_LOCK = 32 };

static struct call_type timed = {"futex", CATEGORY_WAIT, ACTION_OTHER, TRAIT_TIMED, 0};
static struct call_type endless = {"futex", CATEGORY_WAIT, ACTION_OTHER, TRAIT_AWAITS_POST, 0};
static struct call_type for_guard = {"futex", CATEGORY_WAIT, ACTION_OTHER, TRAIT_AWAITS_SIGNAL, 0};
static struct call_type perhaps_lock = {"futex", CATEGORY_WAIT, ACTION_FUTEX_LOCK,
                                        TRAIT_AWAITS_POST, 0};
static struct call_type acts_as_lock = {"futex", CATEGORY_LOCK, ACTION_FUTEX_LOCK, 0, 0};

static bool is_held_rwlock(uint32_t state, uint32_t waiters)
{
    uint32_t holders = state & HOLDERS;
    return state & waiters && (holders == HOLDERS || holders < MOST_READERS);
}

/* Returns 0 if the word has this value, -EAGAIN if it has another, and else an error. The kernel
 * looks, since a bad address only makes the program's own call fail. This operation moves no
 * waiter, and unlike a wait it cannot take a wake-up that is meant for one. */
static long compare_word(const volatile void *word, uint32_t value)
{
    return SYS(futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, word, value);
}

static bool has_readable_predecessor(const struct futex_request *request)
{
    if ((uintptr_t)request->word % sys_page_bytes() == 0)
        return false;
    long result = compare_word(request->word, request->value);
    return result == 0 || result == -EAGAIN;
}

static struct watched_lock *watched_rwlock(const uint32_t *state)
{
    struct watched_lock *watch = lock_watch(state);
    return watch && watch->has_writers_word ? watch : NULL;
}

static enum lock_shape shape_of(const struct futex_request *request, uint32_t *state)
{
    if (request->operation != FUTEX_WAIT_BITSET_PRIVATE || request->has_deadline ||
        request->bitset != FUTEX_BITSET_MATCH_ANY)
        return NO_LOCK;
    *state = request->value;
    if (*state == PARKED)
        return watched_rwlock(request->word) ? READER : NO_LOCK;
    if (is_held_rwlock(*state, READERS_WAIT))
        return READER;
    if (!has_readable_predecessor(request))
        return NO_LOCK;
    *state = __atomic_load_n(request->word - 1, __ATOMIC_RELAXED);
    if (*state & HOLDERS && is_held_rwlock(*state, WRITERS_WAIT))
        return WRITER;
    return request->value == MUTEX_CONTENDED ? MUTEX : NO_LOCK;
}

void futex_wait_begin(struct futex_wait *wait, const struct futex_request *request,
                      const struct unwind_origin *origin)
{
    struct lock_attempt *attempt = &wait->attempt;
    wait->word = request->word;
    wait->shape = current->held ? shape_of(request, &wait->state) : NO_LOCK;
    if (wait->shape == NO_LOCK) {
        struct call_type *type = request->has_deadline                 ? &timed
                                 : request->value == GUARD_HAS_WAITERS ? &for_guard
                                                                       : &endless;
        wait_begin(&attempt->call, type, request->word, origin);
        return;
    }
    const uint32_t *lock = request->word - (wait->shape == WRITER);
    lock_prepare(attempt, lock, (uintptr_t)lock, origin);
    lock_contended(attempt, image.categories >> CATEGORY_WAIT & 1 ? &perhaps_lock : &acts_as_lock,
                   0);
    struct watched_lock *watch = attempt->watch;
    if (watch && wait->shape == WRITER)
        watch->has_writers_word = true;
    if (watch && LOAD(&watch->found_held) <= releases_latest_time(&watch->releases))
        STORE(&watch->found_held, clock_ticks());
}

/* A busy mutex may change between two looks, so each of its states gets several. */
static bool has_state_of_mutex(const volatile void *word)
{
    enum { STATES = MUTEX_CONTENDED + 1, LOOKS = 4 * STATES };
    long result = -EAGAIN;
    for (uint32_t look = 0; look < LOOKS && result == -EAGAIN; look++)
        result = compare_word(word, look % STATES);
    return result == 0;
}

/* A condition variable counts on, and its neighbour has no reason to change. The memory of either
 * may be gone once its waiter has been woken. */
static bool changed_as_lock(const struct futex_wait *wait)
{
    if (wait->shape == MUTEX)
        return has_state_of_mutex(wait->attempt.lock);
    return wait->shape == READER || compare_word(wait->attempt.lock, wait->state) == -EAGAIN;
}

static void count_as(struct call *call, struct call_type *type)
{
    call->event.call = call_type_number(type);
    call->category = type->category;
}

void futex_wait_end(struct futex_wait *wait, int error)
{
    struct lock_attempt *attempt = &wait->attempt;
    if (wait->shape == NO_LOCK) {
        wait_end_woken(&attempt->call, error, signalling_key(wait->word));
        return;
    }
    if (attempt->call.thread) {
        struct release holder = lock_find_holder(attempt);
        if (error || !holder.time || holder.was_idle) {
            attempt->call.event.kind = EVENT_WAIT;
            count_as(&attempt->call, &endless);
            wait_end_woken(&attempt->call, error, signalling_key(wait->word));
            attempt->call.thread = NULL;
        } else if (changed_as_lock(wait)) {
            count_as(&attempt->call, &acts_as_lock);
        }
    }
    lock_end(attempt, false, error);
}

static uint64_t ticks_after(const struct event *event, uint64_t time)
{
    uint64_t start = event->start > time ? event->start : time;
    return event->end > start ? event->end - start : 0;
}

/* The holder did not know that it held a lock, so its hold is looked up afterwards, among its
 * latest events: the wait in which it got the lock, if any, and its calls since. One that waited
 * for another thread, as for a job from a channel, only kept the others from waiting for the same.
 */
static void recall_hold(const struct thread *thread, const struct watched_lock *watch,
                        struct release *release)
{
    const struct chunk *chunk = thread->ring.chunk;
    if (!chunk || LOAD(&chunk->sequence) != thread->ring.sequence || chunk->data_records)
        return;
    uint64_t since = release->time - release->ticks, all = 0, idle = 0, longest = 0;
    uint64_t found_held = LOAD(&watch->found_held);
    uint64_t held_since = found_held > since ? found_held : since;
    uint32_t count = CHUNK_EVENTS - thread->ring.room;
    ref context = 0;
    for (uint32_t i = count; i-- > 0 && count - i <= MAX_EVENTS_UNDER_LOCK;) {
        const struct event *event = &chunk->events[i];
        if (event->kind != EVENT_FILE && event->kind != EVENT_WAIT && event->kind != EVENT_LOCK)
            continue;
        if (event->end <= since)
            break;
        if (event->kind == EVENT_LOCK && event->place == watch->place) {
            release->stack = event->stack;
            break;
        }
        if (event->call == LOAD(&endless.number) || event->call == LOAD(&timed.number))
            idle += ticks_after(event, since);
        uint64_t ticks = ticks_after(event, held_since);
        all += ticks;
        if (ticks > longest) {
            longest = ticks;
            context = event->stack;
        }
    }
    /* A call that ended just after the last release came before this hold. */
    release->context = release->stack || all > (release->time - held_since) / 4 ? context : 0;
    release->was_idle = idle > release->ticks / 2;
}

void futex_waking(const struct futex_request *request, const struct unwind_origin *origin)
{
    struct watched_lock *watch = lock_watch(request->word);
    watch = watch ? watch : watched_rwlock(request->word - 1);
    struct thread *thread = watch && LOAD(&watch->waiters) > 0 ? thread_enter() : NULL;
    if (!thread)
        return;
    struct release release = releases_begin(&watch->releases);
    recall_hold(thread, watch, &release);
    if (!release.stack)
        release.stack = stacks_capture(thread, origin);
    thread_leave(thread);
    releases_post(&watch->releases, &release);
}
