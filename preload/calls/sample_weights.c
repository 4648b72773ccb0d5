#include "preload/calls/sample_weights.h"

#include <sys/resource.h>

#include "preload/base/cache.h"
#include "preload/thread/thread_clocks.h"

enum { LONGEST_TICK_NS = 10000000, SHORT_THREAD_NS = 4 * LONGEST_TICK_NS, ROUTINES = 64 };

/* The time of threads that ended without a sample. Routines that collide take each other's place.
 */
static struct leftover {
    _Atomic uintptr_t routine;
    _Atomic uint64_t running_ns, ticks_ns, user_ticks_ns;
} leftovers[ROUTINES] BULKY;

static struct cpu_clocks read_clocks(void)
{
    return (struct cpu_clocks){cpu_clock_ns(0, CLOCK_RUNNING), cpu_clock_ns(0, CLOCK_TICKS),
                               cpu_clock_ns(0, CLOCK_USER_TICKS)};
}

static struct cpu_clocks clocks_between(struct cpu_clocks from, struct cpu_clocks to)
{
    return (struct cpu_clocks){counted_since(from.running_ns, to.running_ns),
                               counted_since(from.ticks_ns, to.ticks_ns),
                               counted_since(from.user_ticks_ns, to.user_ticks_ns)};
}

/* Ticks are only a rough measure, so they just say which share of the exact time this is. */
static uint64_t user_ns_of(struct cpu_clocks spent)
{
    return spent.ticks_ns > spent.user_ticks_ns
               ? (uint64_t)((double)spent.running_ns * (double)spent.user_ticks_ns /
                            (double)spent.ticks_ns)
               : spent.running_ns;
}

static uint32_t at_most(uint64_t ns, uint64_t most_ns)
{
    most_ns = most_ns < UINT32_MAX ? most_ns : UINT32_MAX;
    return ns < most_ns ? ns : most_ns;
}

void sample_weights_start(struct sample_weights *weights)
{
    struct cpu_clocks now = read_clocks();
    *weights = (struct sample_weights){now, now, .sleeps = -1};
}

/* A thread that has slept may have done other work that no tick saw, so only its ticks count. Those
 * can also be too many, but its samples never stand for more than it has run. */
uint32_t sample_weights_next(struct sample_weights *weights)
{
    struct rusage usage = {0};
    SYS(getrusage, RUSAGE_THREAD, &usage);
    struct cpu_clocks now = read_clocks(), spent = clocks_between(weights->latest, now);
    uint32_t ns =
        at_most(usage.ru_nvcsw == weights->sleeps ? user_ns_of(spent) : spent.user_ticks_ns,
                counted_since(weights->start.running_ns + weights->given_ns, now.running_ns));
    weights->latest = now;
    weights->sleeps = usage.ru_nvcsw;
    weights->given_ns += ns;
    return ns;
}

static struct leftover *leftover_of(uintptr_t routine)
{
    struct leftover *left = &leftovers[(key_mix(0, routine) >> 32) % ROUTINES];
    if (atomic_exchange(&left->routine, routine) != routine)
        left->running_ns = left->ticks_ns = left->user_ticks_ns = 0;
    return left;
}

uint32_t sample_weights_end(const struct sample_weights *weights, uintptr_t routine,
                            bool has_sample)
{
    struct cpu_clocks spent = clocks_between(weights->start, read_clocks());
    if (spent.running_ns > SHORT_THREAD_NS)
        return has_sample
                   ? at_most(counted_since(weights->given_ns, user_ns_of(spent)), LONGEST_TICK_NS)
                   : 0;
    struct leftover *left = leftover_of(routine);
    if (!has_sample) {
        if (!weights->given_ns) { /* else its samples fell in our own code, or in a pause */
            left->running_ns += spent.running_ns;
            left->ticks_ns += spent.ticks_ns;
            left->user_ticks_ns += spent.user_ticks_ns;
        }
        return 0;
    }
    spent.running_ns += atomic_exchange(&left->running_ns, 0);
    spent.ticks_ns += atomic_exchange(&left->ticks_ns, 0);
    spent.user_ticks_ns += atomic_exchange(&left->user_ticks_ns, 0);
    return at_most(counted_since(weights->given_ns, user_ns_of(spent)), UINT32_MAX);
}
