/* Uses large blocks, or asks its allocator about sizes, in the way that its argument names. */
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

#include "tests/cases/case.h"

enum { MEGABYTE = 1 << 20, THREADS = 3, ITEMS = 50 };

static void *volatile kept[ITEMS];

static long address_space_mb(void)
{
    char line[200];
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fgets(line, sizeof line, file));
    fclose(file);
    return strtol(line, NULL, 10) * sysconf(_SC_PAGESIZE) / MEGABYTE;
}

/* mimalloc maps each of these at a new address. */
static void *come_and_go(void *unused)
{
    for (int i = 0; i < 300; i++) {
        char *volatile block = malloc(70 * MEGABYTE);
        CHECK(block);
        block[0] = 1;
        free(i % 2 ? realloc(block, 100) : block);
    }
    return unused;
}

static void come_and_go_in_threads(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = start(come_and_go, NULL);
    for (int i = 0; i < THREADS; i++)
        join(threads[i]);
}

NOINLINE static void lose_behind_freed_table(void)
{
    void *volatile *table = calloc(ITEMS, sizeof *table);
    for (int i = 0; i < ITEMS; i++)
        table[i] = calloc(1, 10000);
    free((void *)table);
}

/* Only the table that it keeps moving points to its items. */
static void *move_for_ever(void *barrier)
{
    void **volatile table = calloc(2, MEGABYTE);
    for (int i = 0; i < ITEMS; i++)
        table[i] = calloc(1, 5000);
    for (size_t turn = 0;; turn++) {
        table = realloc(table, (size_t)(turn % 2 ? 2 : 20) * MEGABYTE);
        if (turn == 2)
            pthread_barrier_wait(barrier);
    }
    return NULL;
}

static void start_moving(void)
{
    static pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    start(move_for_ever, &barrier);
    pthread_barrier_wait(&barrier);
}

#ifdef PREDICTOR
size_t PREDICTOR(size_t bytes, int flags);
#else
#define PREDICTOR(bytes, flags) (bytes)
#endif

/* The first block comes before the first question. */
static void keep_in_spare_ends(void)
{
    for (int i = 0; i < ITEMS; i++) {
        void **block = kept[i] = calloc(1, 130);
        block[PREDICTOR(130, 0) / sizeof *block - 1] = calloc(1, 9000);
    }
}

NOINLINE static void wipe_stack(void)
{
    explicit_bzero((char[30000]){0}, 30000);
}

/* Returns how many times 4 GB the round address is. The blocks that lack one are kept. */
NOINLINE static uintptr_t lose_around_round_address(void)
{
    enum { MOST_BLOCKS = 1 << 16, MARGIN = MEGABYTE / 8 };
    static void *volatile others[MOST_BLOCKS];
    for (int i = 0;; i++) {
        CHECK(i < MOST_BLOCKS && (others[i] = malloc(2 * MEGABYTE)));
        uintptr_t start = (uintptr_t)others[i], times = (start + 2 * MEGABYTE - MARGIN) >> 32;
        if ((start + MARGIN) >> 32 != times) {
            others[i] = NULL;
            return times;
        }
    }
}

/* jemalloc has that address in a cache, and the frame has what an int leaves of an old pointer. */
static void exit_beside_round_address(void)
{
    volatile uintptr_t half_old = lose_around_round_address() << 32 | 7;
    wipe_stack();
    puts("0");
    exit(!half_old);
}

int main(int count, char **words)
{
    CHECK(count == 2);
    if (strcmp(words[1], "come-and-go") == 0)
        come_and_go_in_threads();
    if (strcmp(words[1], "empty") == 0)
        free(realloc(sink = malloc(0), 10)); /* NOLINT(*UnixAPI) */
    if (strcmp(words[1], "spare") == 0)
        keep_in_spare_ends();
    if (strcmp(words[1], "round") == 0)
        exit_beside_round_address();
    if (strcmp(words[1], "move") == 0) {
        lose_behind_freed_table();
        wipe_stack();
        start_moving();
    }
    printf("%ld\n", address_space_mb());
    return 0;
}
