#include "unwind/bounds.h"

#include "unwind/raw_syscall.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/resource.h>

enum {
    PAGE_BYTES = 4096, /* the smallest there is */
    /* Covers what lies between `high` and the true top, from which a stack's size counts. */
    TOP_MARGIN_BYTES = 2 * PAGE_BYTES,
    /* Linux maps nothing this close to the first stack, even if its limit was raised after exec. */
    FIRST_STACK_GAP_BYTES = 64 << 20,
    LARGEST_PROBED_BYTES = 256 << 20,
    SMALLEST_SIGNAL_FRAME_BYTES = 1024,
};

static uintptr_t page_of(uintptr_t address)
{
    return address & -(uintptr_t)PAGE_BYTES;
}

static uintptr_t below(uintptr_t address, size_t bytes)
{
    return address > bytes ? address - bytes : 0;
}

/* Remembered, since a thread that forks leads the child but stays on its old stack. */
static bool is_first_thread(void)
{
    static _Atomic(pthread_t) first_thread;
    long pid = first_thread ? 0 : unwind_system_call(SYS_getpid, 0, 0, 0, 0);
    if (pid > 0 && pid == unwind_system_call(SYS_gettid, 0, 0, 0, 0))
        first_thread = pthread_self();
    return first_thread == pthread_self();
}

/* The latest answer stands if the call is refused. To store it again would copy a child's page. */
static size_t first_stack_bytes(void)
{
    static _Atomic uint64_t latest;
    struct rlimit64 limit = {.rlim_cur = latest};
    unwind_system_call(SYS_prlimit64, 0, RLIMIT_STACK, 0, (long)&limit);
    if (limit.rlim_cur != latest)
        latest = limit.rlim_cur;
    return limit.rlim_cur < FIRST_STACK_GAP_BYTES ? limit.rlim_cur : FIRST_STACK_GAP_BYTES;
}

/* Remembered, which spares a forked child a page of libc's. */
static uintptr_t first_stack_top(void)
{
    static _Atomic uintptr_t top;
    if (!top)
        top = getauxval(AT_EXECFN);
    return top;
}

void bounds_attach(struct stack_bounds *bounds, size_t stack_bytes)
{
    /* glibc puts a thread's descriptor at the top of its stack, and Linux the program's name. */
    bool is_first = stack_bytes == 0 && is_first_thread();
    uintptr_t high = is_first ? first_stack_top() : (uintptr_t)pthread_self();
    size_t known_bytes = below(is_first ? first_stack_bytes() : stack_bytes, TOP_MARGIN_BYTES);

    bounds->high = high;
    bounds->low = below(high, known_bytes > sizeof(uintptr_t) ? known_bytes : sizeof(uintptr_t));
    bounds->floor = stack_bytes ? bounds->low : below(high, LARGEST_PROBED_BYTES);
    bounds->page = 0;
}

/* A stack has a guard below it, so `sp` is on it if there is none in between. Going upwards, the
 * probes never make a stack grow. */
static void extend_down_to(struct stack_bounds *bounds, uintptr_t sp)
{
    for (uintptr_t page = page_of(sp) + PAGE_BYTES; page < bounds->low; page += PAGE_BYTES) {
        if (!unwind_page_readable(page)) {
            bounds->floor = page;
            return;
        }
    }
    /* A thread that is interrupted as its stack overflows has `sp` in the guard. */
    if (bounds->page == page_of(sp) || unwind_page_readable(page_of(sp)))
        bounds->low = page_of(sp);
}

/* A traced call has written just below `sp`, but an interrupted thread need not have. Only memory
 * just above this frame is sure to be there: it holds the callers' frames, or a signal's. */
static bool is_known_readable(uintptr_t page)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    return page >= page_of(here) && page <= page_of(here + SMALLEST_SIGNAL_FRAME_BYTES);
}

void bounds_enter(struct stack_bounds *bounds, uintptr_t sp)
{
    bounds->page = is_known_readable(page_of(sp - 1)) ? page_of(sp - 1) : 0;
    if (sp >= bounds->floor && sp < bounds->low)
        extend_down_to(bounds, sp);
}

bool bounds_read(struct stack_bounds *bounds, uintptr_t address, uintptr_t *value)
{
    if (!bounds_hold(bounds, address)) {
        uintptr_t page = page_of(address);
        if (!page || page != page_of(address + sizeof *value - 1) ||
            (page != bounds->page && !unwind_page_readable(page)))
            return false;
        bounds->page = page;
    }
    *value = stack_word(address);
    return true;
}
