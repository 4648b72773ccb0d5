// about: This tile server's cache fills up, and from then on evicts one tile for each that it adds. Nothing is wrong.
// exit: 0
// finding: none
// truth: the heap climbs to 4096 x 2008 B = 8.2 MB within the first tenth of the run, and then stays flat.
// decoys: cache_tile allocates from start to end, owns the whole peak, and its last 4096 tiles are never freed.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/noinline.h"

enum { CAPACITY = 4096, TILES = 20000 };
struct tile {
    long id;
    char pixels[2000];
};
struct tile *by_id[TILES], *by_age[CAPACITY];
long misses;
static unsigned seed = 1;

static unsigned next(void)
{
    return (seed = seed * 1103515245u + 12345u) >> 16;
}

NOINLINE void evict_tile(struct tile **slot)
{
    by_id[(*slot)->id] = NULL;
    free(*slot);
    *slot = NULL;
}

NOINLINE struct tile *cache_tile(long id)
{
    struct tile **slot = &by_age[misses++ % CAPACITY];
    if (*slot)
        evict_tile(slot);
    struct tile *t = malloc(sizeof *t);
    if (!t)
        abort();
    t->id = id;
    memset(t->pixels, id % 100, sizeof t->pixels);
    return by_id[id] = *slot = t;
}

NOINLINE int serve_tile(long id)
{
    struct tile *t = by_id[id] ? by_id[id] : cache_tile(id);
    return t->pixels[id % 2000];
}

int main(void)
{
    long sum = 0;
    for (int request = 0; request < 80000; request++) {
        sum += serve_tile(next() % TILES);
        if (request % 200 == 0)
            usleep(2000);
    }
    printf("%ld misses, checksum %ld\n", misses, sum);
    return 0;
}
