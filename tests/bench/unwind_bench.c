/* A preload library that times a stack walk at each of a program's allocations, and prints the mean
 * cost of the fast back end and of libunwind's unw_backtrace() when the process exits.
 *
 * The two take turns in runs of a few thousand walks, so that both meet the same kind of stacks
 * with warm caches. Filling those caches is included; reading the clock is measured and left out.
 */
#include "unwind/unwind.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { DEPTH = 64, WALKS_PER_TURN = 4096, PREEMPTED_NS = 200000 };
enum method { CLOCK_ONLY, FAST, LIBUNWIND, METHODS };

void *__libc_malloc(size_t bytes);

static struct {
    uint64_t walks, ns;
} totals[METHODS];

static struct unwind_state *state;
static int (*unw_backtrace)(void **addresses, int capacity);
static __thread bool measuring; /* only in the first thread, and not inside a walk */

static uint64_t now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

__attribute__((visibility("default"), noinline)) void *malloc(size_t bytes)
{
    static uint64_t allocations;
    static void *addresses[DEPTH + 1];
    if (measuring) {
        measuring = false;
        enum method method = allocations++ / WALKS_PER_TURN % METHODS;
        uint64_t start_ns = now_ns();
        if (method == FAST)
            unwind_walk(state, &UNWIND_CALLER());
        else if (method == LIBUNWIND)
            unw_backtrace(addresses, DEPTH + 1);
        uint64_t ns = now_ns() - start_ns;
        if (ns < PREEMPTED_NS) {
            totals[method].walks++;
            totals[method].ns += ns;
        }
        measuring = true;
    }
    return __libc_malloc(bytes);
}

static __attribute__((constructor)) void start(void)
{
    void *library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    unw_backtrace = library ? dlsym(library, "unw_backtrace") : NULL;
    if (!unw_backtrace) {
        fprintf(stderr, "unwind_bench: %s\n", dlerror());
        return;
    }
    _Alignas(64) static char memory[128 << 10];
    if (unwind_state_bytes(DEPTH) > sizeof memory)
        abort();
    state = (struct unwind_state *)memory;
    unwind_state_attach(state, DEPTH, 0);
    measuring = true;
}

static double mean_ns(enum method method)
{
    return (double)totals[method].ns / (double)totals[method].walks;
}

static __attribute__((destructor)) void report(void)
{
    measuring = false;
    if (totals[LIBUNWIND].walks == 0)
        return;
    double fast_ns = mean_ns(FAST) - mean_ns(CLOCK_ONLY);
    double libunwind_ns = mean_ns(LIBUNWIND) - mean_ns(CLOCK_ONLY);
    fprintf(stderr, "%s: fast %.1f ns a stack, libunwind %.1f ns, %.1f times faster\n",
            program_invocation_short_name, fast_ns, libunwind_ns, libunwind_ns / fast_ns);
}
