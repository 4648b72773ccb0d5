/* Prints the nanoseconds that one zone of libtrace.h adds to a loop.
 *
 *   usage: zones [scale] */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "preload/libtrace.h"
#include "tests/noinline.h"

enum { ROUNDS_PER_SCALE = 10000000 };

static NOINLINE void with_zone(void)
{
    LIBTRACE_ZONE("measured");
    __asm__ volatile("" ::: "memory");
}

static NOINLINE void without_zone(void)
{
    __asm__ volatile("" ::: "memory");
}

static double ns_per_call(void (*body)(void), long rounds)
{
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long i = 0; i < rounds; i++)
        body();
    clock_gettime(CLOCK_MONOTONIC, &end);
    return ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
           (double)rounds;
}

int main(int argc, char **argv)
{
    long rounds = 1 + (long)((argc > 1 ? strtod(argv[1], NULL) : 1) * ROUNDS_PER_SCALE);
    printf("%f\n", ns_per_call(with_zone, rounds) - ns_per_call(without_zone, rounds));
    return 0;
}
