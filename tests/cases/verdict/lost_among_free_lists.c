// about: Four threads fill malloc's caches and fast bins with blocks that nothing tracked. Only the 7 blocks that are really lost count.
// exit: 0
// report: .processes[0].heap | .unreachable_blocks, .unparsed_bytes => 7 0
// truth: The first thread's fast bins hold 30,000 chunks in a shuffled order. Two threads have ended, and one still waits.
#include <semaphore.h>
#include <string.h>

#include "tests/cases/case.h"

enum { BLOCKS = 60000 };

static sem_t filled;
static void *volatile kept[4][BLOCKS];

NOINLINE void fill_lists(long thread, int count)
{
    void *volatile *blocks = kept[thread];
    unsigned seed = thread;
    for (int i = 0; i < count; i++) {
        int place = rand_r(&seed) % (i + 1);
        blocks[i] = blocks[place];
        blocks[place] = calloc(1, i % 50 ? 8 + i % 100 : i % 1000);
    }
    for (int i = 0; i < count; i += 2) {
        free(blocks[i]);
        blocks[i] = NULL;
    }
}

static void *work(void *thread)
{
    fill_lists((long)thread, 3000);
    sem_post(&filled);
    while ((long)thread == 1)
        pause();
    return NULL;
}

NOINLINE void lose(void)
{
    for (int i = 0; i < 7; i++)
        sink = calloc(1, 32);
    sink = NULL;
}

NOINLINE void wipe_stack(void)
{
    explicit_bzero((char[20000]){0}, 20000);
}

int main(void)
{
    CHECK(sem_init(&filled, 0, 0) == 0);
    churn(50000);
    start(work, (void *)1);
    sem_wait(&filled);
    pthread_t second = start(work, (void *)2), third = start(work, (void *)3);
    join(second);
    join(third);
    fill_lists(0, BLOCKS);
    lose();
    wipe_stack();
}
