/* Mutex workload.
 *
 *   usage: locks [scale] [uncontended|single|contended] [threads]
 *
 * uncontended  one worker thread locks and unlocks mutexes nobody else wants
 * single       the same in a process that never starts a thread, where glibc
 *              leaves out the atomic instructions
 * contended    several threads (default 4) share one mutex and do a little work
 *              both inside and outside it
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/noinline.h"

enum {
    UNCONTENDED_PAIRS_PER_SCALE = 30000000,
    CONTENDED_PAIRS_PER_SCALE = 1000000,
    COUNTERS = 16,
    WORK_INSIDE = 100,
    WORK_OUTSIDE = 200,
    MAX_THREADS = 64,
};

static struct counter {
    _Alignas(64) pthread_mutex_t mutex;
    uint64_t value;
} counters[COUNTERS];

static long pairs_per_thread;

static NOINLINE uint64_t work(uint64_t x, int steps)
{
    while (steps--)
        x = (x ^ x >> 29) * 0x9e3779b97f4a7c15u + 1;
    return x;
}

static void *run_uncontended(void *unused)
{
    for (long i = 0; i < pairs_per_thread; i++) {
        struct counter *c = &counters[i % COUNTERS];
        pthread_mutex_lock(&c->mutex);
        c->value += i;
        pthread_mutex_unlock(&c->mutex);
    }
    return unused;
}

static void *run_contended(void *seed)
{
    uint64_t x = (uintptr_t)seed;
    for (long i = 0; i < pairs_per_thread; i++) {
        x = work(x, WORK_OUTSIDE);
        pthread_mutex_lock(&counters[0].mutex);
        counters[0].value += work(x, WORK_INSIDE);
        pthread_mutex_unlock(&counters[0].mutex);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    double scale = argc > 1 ? strtod(argv[1], NULL) : 1;
    const char *mode = argc > 2 ? argv[2] : "uncontended";
    int contended = !strcmp(mode, "contended"), single = !strcmp(mode, "single");
    int threads = !contended ? 1 : argc > 3 ? (int)strtol(argv[3], NULL, 10) : 4;
    if (!(scale > 0) || threads < 1 || threads > MAX_THREADS ||
        !(contended || single || !strcmp(mode, "uncontended"))) {
        fprintf(stderr, "usage: locks [scale > 0] [uncontended|single|contended] [threads 1-%d]\n",
                MAX_THREADS);
        return 2;
    }

    for (int i = 0; i < COUNTERS; i++)
        pthread_mutex_init(&counters[i].mutex, NULL);
    pairs_per_thread =
        (long)(scale * (contended ? CONTENDED_PAIRS_PER_SCALE : UNCONTENDED_PAIRS_PER_SCALE)) /
        threads;

    if (single) {
        run_uncontended(NULL);
    } else {
        pthread_t ids[MAX_THREADS];
        for (int i = 0; i < threads; i++) {
            if (pthread_create(&ids[i], NULL, contended ? run_contended : run_uncontended,
                               (void *)(uintptr_t)i)) {
                fprintf(stderr, "locks: cannot start thread %d\n", i);
                return 1;
            }
        }
        for (int i = 0; i < threads; i++)
            pthread_join(ids[i], NULL);
    }

    uint64_t checksum = 0;
    for (int i = 0; i < COUNTERS; i++)
        checksum = checksum * 31 + counters[i].value;
    printf("pairs %ld checksum %016" PRIx64 "\n", pairs_per_thread * threads, checksum);
    return 0;
}
