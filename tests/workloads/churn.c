/* Allocation-heavy workload: small blocks of mixed sizes, allocated from a few
 * thousand distinct call stacks 15-30 frames deep.
 *
 *   usage: churn [scale] [threads]
 *
 * A fixed pseudo-random call tree is walked over and over, so consecutive
 * allocations share the outer part of their stacks. Most blocks die young; the
 * rest replace an entry in a live set of about 100,000 blocks. With several
 * threads the work is divided, and some blocks are freed by another thread.
 * The checksum depends only on the arguments.
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/noinline.h"

enum {
    ALLOCATIONS_PER_SCALE = 5000000,
    LIVE_BLOCKS = 100000,
    YOUNG_BLOCKS = 64,
    MAILBOX_BLOCKS = 1024,
    LEAVES = 2000,
    TRUNK_DEPTH = 5,
    MIN_ALLOC_DEPTH = 10, /* start-up code and the allocating function add five frames */
    MAX_DEPTH = 25,
    MAX_CHILDREN = 4,
    MAX_NODES = LEAVES * MAX_DEPTH,
    MAX_THREADS = 64,
};

struct worker {
    _Alignas(128) pthread_t thread; /* workers must not share cache lines */
    uint64_t random, checksum;
    long remaining;
    uint64_t *young[YOUNG_BLOCKS];
    uint64_t **live;
    size_t live_count;
};

struct node {
    void (*visit)(const struct node *, struct worker *);
    const struct node *children[MAX_CHILDREN];
    unsigned child_count, blocks, base_size;
};

static struct node nodes[MAX_NODES];
static size_t node_count;
static _Atomic(uint64_t *) mailbox[MAILBOX_BLOCKS];
static int thread_count;

static inline uint32_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(*state >> 32);
}

static inline uint32_t random_below(uint64_t *state, uint32_t limit)
{
    return (uint32_t)((uint64_t)next_random(state) * limit >> 32);
}

static void *checked(void *pointer)
{
    if (!pointer) {
        perror("churn");
        exit(1);
    }
    return pointer;
}

static inline void release(struct worker *w, uint64_t *block)
{
    if (block) {
        w->checksum += *block;
        free(block);
    }
}

static NOINLINE void allocate(const struct node *n, struct worker *w)
{
    for (unsigned i = 0; i < n->blocks && w->remaining > 0; i++, w->remaining--) {
        uint32_t r = next_random(&w->random);
        size_t size = n->base_size + 8 * (r & 3);
        if ((r >> 5 & 1023) == 0) /* one block in a thousand is 4-20 KiB */
            size = 4096 + 1024 * random_below(&w->random, 16);

        uint64_t *block = checked(malloc(size));
        *block = r + size;

        uint64_t **slot = (r >> 15 & 7) ? &w->young[w->remaining % YOUNG_BLOCKS]
                                        : &w->live[random_below(&w->random, w->live_count)];
        uint64_t *old = *slot;
        *slot = block;
        if (thread_count > 1 && (r >> 18 & 31) == 0)
            old = atomic_exchange(&mailbox[(r >> 22) % MAILBOX_BLOCKS], old);
        release(w, old);
    }
}

static inline __attribute__((always_inline)) void walk(const struct node *n, struct worker *w)
{
    if (n->blocks)
        allocate(n, w);
    if (!n->child_count)
        return;
    do {
        /* The product of two draws favours the first children: some paths are hot. */
        uint32_t r = next_random(&w->random);
        const struct node *child =
            n->children[(uint64_t)(r >> 16) * (r & 0xffff) * n->child_count >> 32];
        child->visit(child, w);
    } while (n->child_count > 1 && random_below(&w->random, 100) < 30);
}

/* 64 functions with different frame sizes. Every eighth has a variable-length
 * array, which makes the compiler address its frame through the frame pointer. */
#define DEFINE_VISITOR(a, b)                                                                 \
    static NOINLINE void visit_##a##b(const struct node *n, struct worker *w)                \
    {                                                                                        \
        volatile char locals[b == 7 ? 16 + n->base_size % 64 : 8 + 16 * ((a * 3 + b) % 11)]; \
        locals[0] = a * 8 + b;                                                               \
        walk(n, w);                                                                          \
        w->checksum += locals[0];                                                            \
    }
#define VISITOR_NAME(a, b) visit_##a##b,
#define ROW(X, a) X(a, 0) X(a, 1) X(a, 2) X(a, 3) X(a, 4) X(a, 5) X(a, 6) X(a, 7)
#define ALL_VISITORS(X) \
    ROW(X, 0) ROW(X, 1) ROW(X, 2) ROW(X, 3) ROW(X, 4) ROW(X, 5) ROW(X, 6) ROW(X, 7)

ALL_VISITORS(DEFINE_VISITOR)
static void (*const visitors[64])(const struct node *,
                                  struct worker *) = {ALL_VISITORS(VISITOR_NAME)};

/* Builds a subtree with at most `leaves` leaves. */
static const struct node *build_tree(uint64_t *random, unsigned depth, unsigned leaves)
{
    static const unsigned sizes[16] = {8,  8,  16, 16, 16,  24,  24,  32,
                                       40, 48, 64, 96, 128, 200, 400, 900};
    struct node *n = &nodes[node_count++];
    n->visit = visitors[random_below(random, 64)];
    n->base_size = sizes[random_below(random, 16)];

    if (depth == MAX_DEPTH ||
        (leaves == 1 && depth >= MIN_ALLOC_DEPTH && random_below(random, 2))) {
        n->blocks = 1 + random_below(random, 4);
        return n;
    }
    if (depth >= MIN_ALLOC_DEPTH && random_below(random, 3) == 0)
        n->blocks = 1;

    unsigned count = 1;
    if (depth >= TRUNK_DEPTH && random_below(random, 100) < 70)
        count = 2 + random_below(random, MAX_CHILDREN - 1);
    n->child_count = count < leaves ? count : leaves;
    for (unsigned i = 0; i < n->child_count; i++) {
        unsigned share = leaves / (n->child_count - i);
        n->children[i] = build_tree(random, depth + 1, share);
        leaves -= share;
    }
    return n;
}

static NOINLINE void *run_worker(void *argument)
{
    struct worker *w = argument;
    w->live = checked(calloc(w->live_count, sizeof *w->live));
    while (w->remaining > 0)
        nodes[0].visit(&nodes[0], w);
    for (size_t i = 0; i < YOUNG_BLOCKS; i++)
        release(w, w->young[i]);
    for (size_t i = 0; i < w->live_count; i++)
        release(w, w->live[i]);
    free(w->live);
    return NULL;
}

int main(int argc, char **argv)
{
    static struct worker workers[MAX_THREADS];
    double scale = argc > 1 ? strtod(argv[1], NULL) : 1;
    thread_count = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 1;
    if (!(scale > 0) || thread_count < 1 || thread_count > MAX_THREADS) {
        fprintf(stderr, "usage: churn [scale > 0] [threads 1-%d]\n", MAX_THREADS);
        return 2;
    }

    uint64_t seed = 1;
    build_tree(&seed, 1, LEAVES);

    long per_thread = (long)(scale * ALLOCATIONS_PER_SCALE) / thread_count;
    for (int i = 0; i < thread_count; i++) {
        workers[i].random = 1000 + i;
        workers[i].remaining = per_thread;
        workers[i].live_count = LIVE_BLOCKS / thread_count;
        if (i > 0 && pthread_create(&workers[i].thread, NULL, run_worker, &workers[i])) {
            fprintf(stderr, "churn: cannot start thread %d\n", i);
            return 1;
        }
    }
    run_worker(&workers[0]);
    for (int i = 1; i < thread_count; i++) {
        pthread_join(workers[i].thread, NULL);
        workers[0].checksum += workers[i].checksum;
    }
    for (size_t i = 0; i < MAILBOX_BLOCKS; i++)
        release(&workers[0], mailbox[i]);

    printf("allocations %ld checksum %016" PRIx64 "\n", per_thread * thread_count,
           workers[0].checksum);
    return 0;
}
