// about: A thread takes over an arena with a hole that is just too large for malloc's cache, and fills that cache. Nothing is lost.
// exit: 0
// finding: none
// report: .processes[0].heap.unreachable_bytes => 0
#include <semaphore.h>

#include "tests/cases/case.h"

static void *volatile fences[2];
static sem_t filled;

/* The hole is 16 bytes larger than the cache of glibc 2.30 to 2.41. */
static void *leave_hole(void *unused)
{
    void *volatile first = malloc(2000);
    fences[0] = malloc(2000);
    void *volatile hole = malloc(0x298);
    fences[1] = malloc(2000);
    free(first);
    free(hole);
    return unused;
}

static void *fill_cache(void *unused)
{
    void *volatile blocks[7];
    for (size_t bytes = 24; bytes < 1000; bytes += 16) {
        for (int i = 0; i < 7; i++)
            blocks[i] = malloc(bytes);
        for (int i = 0; i < 7; i++) {
            free(blocks[i]);
            blocks[i] = NULL;
        }
    }
    sem_post(&filled);
    pause();
    return unused;
}

int main(void)
{
    CHECK(sem_init(&filled, 0, 0) == 0);
    join(start(leave_hole, NULL));
    start(fill_cache, NULL);
    sem_wait(&filled);
}
