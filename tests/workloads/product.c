/* product threads|processes COUNT stacks|files|locks KEYS: each of COUNT workers passes once
 * through the same KEYS. It prints its peak RSS in KB. */
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include "tests/cases/case.h"

enum { STACK_BITS = 20, BLOCK_BYTES = 5000, THREAD_STACK_BYTES = 256 << 10 };

static long keys;
static void (*use)(long key);
static pthread_mutex_t *locks;
static pthread_barrier_t done;

/* NOLINTNEXTLINE(misc-no-recursion): each key takes another way down. */
NOINLINE static void descend(long bits, int depth)
{
    if (!depth) {
        void *volatile block = malloc(BLOCK_BYTES);
        free(block);
    } else if (bits & 1) {
        descend(bits >> 1, depth - 1);
        __asm__ volatile("nop");
    } else {
        descend(bits >> 1, depth - 1);
        __asm__ volatile("nop; nop");
    }
}

static void use_stack(long key)
{
    descend(key, STACK_BITS);
}

static void use_file(long key)
{
    char path[48];
    snprintf(path, sizeof path, "/nonexistent/%ld", key);
    CHECK(access(path, F_OK) < 0);
}

/* The first thread holds them all. */
static void use_lock(long key)
{
    CHECK(pthread_mutex_timedlock(&locks[key], &(struct timespec){.tv_sec = -1}) == ETIMEDOUT);
}

static void use_all(void)
{
    for (long key = 0; key < keys; key++)
        use(key);
}

static void *work(UNUSED void *unused)
{
    use_all();
    pthread_barrier_wait(&done);
    return NULL;
}

static void run_threads(int count)
{
    pthread_attr_t small;
    CHECK(pthread_attr_init(&small) == 0 && !pthread_attr_setstacksize(&small, THREAD_STACK_BYTES));
    CHECK(pthread_barrier_init(&done, NULL, count + 1) == 0);
    for (pthread_t thread; count--;)
        CHECK(pthread_create(&thread, &small, work, NULL) == 0);
    pthread_barrier_wait(&done);
}

static void run_processes(int count)
{
    while (count--) {
        pid_t child = fork();
        if (!child) {
            use_all();
            _exit(0);
        }
        reap(child, 0);
    }
}

int main(int count, char **words)
{
    CHECK(count == 5);
    keys = strtol(words[4], NULL, 10);
    use = *words[3] == 's' ? use_stack : *words[3] == 'f' ? use_file : use_lock;
    CHECK(locks = calloc(keys, sizeof(pthread_mutex_t)));
    for (long key = 0; use == use_lock && key < keys; key++)
        pthread_mutex_lock(&locks[key]);
    (strcmp(words[1], "threads") == 0 ? run_threads
                                      : run_processes)((int)strtol(words[2], NULL, 10));
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
    printf("%ld\n", usage.ru_maxrss);
}
