#include "preload/calls/signal_stack.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include "preload/format/newer_linux.h"
#include "preload/process/tracer.h"

enum {
    /* The program's handlers that ask for an alternate stack get ours too. Untraced they would have
     * had the thread's own, so ours is as large, unless address space is limited. */
    USUAL_BYTES = 8 << 20,
    SPARING_BYTES = 256 << 10,
    STACKS_IN_MAPPING = 32,
    KNOWN_MAPPINGS = 128,
    ADDRESS_SPACE_SHARE = 32, /* all of ours together take one part in this many */
    /* Of the program's: the first holds a sample, and the second one on top of a handler. */
    MIN_BYTES = 8 << 10,
    MIN_SHARED_BYTES = 32 << 10,
};

/* Handlers for crashes do not count: Rust and others keep a small stack only to report one. */
static _Atomic bool program_runs_handlers_there;

/* A forked child finds its state wiped, but still has the stack. */
static __thread stack_t inherited;

/* The kernel limits a process's mappings, so many stacks share one. A stack is never given back: it
 * passes to the next thread. */
static struct {
    uintptr_t next, end, total_bytes;
} pool;

static BULKY struct mapping_bounds {
    uintptr_t start, end;
} mappings[KNOWN_MAPPINGS];
static _Atomic uint32_t mapping_count;

/* What may grow down counts as a stack, and so not against the limit on data. Its guard keeps it
 * from growing. */
static bool add_to_pool(size_t bytes)
{
    size_t guard_bytes = sys_page_bytes();
    long start =
        SYS(mmap, NULL, guard_bytes + bytes, PROT_NONE,
            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK | MAP_GROWSDOWN, -1, 0);
    if (sys_failed(start))
        return false;
    SYS(munlock, start, guard_bytes + bytes); /* after mlockall(MCL_FUTURE) */
    SYS(madvise, start, guard_bytes + bytes, MADV_NOHUGEPAGE);
    if (SYS(mprotect, start + guard_bytes, bytes, PROT_READ | PROT_WRITE) < 0) {
        SYS(munmap, start, guard_bytes + bytes);
        return false;
    }
    pool.end = 0; /* for the child of another thread's fork */
    SIGNAL_FENCE();
    pool.next = start + guard_bytes;
    SIGNAL_FENCE();
    pool.end = pool.next + bytes;
    pool.total_bytes += bytes;
    if (mapping_count < KNOWN_MAPPINGS)
        mappings[mapping_count++] = (struct mapping_bounds){start, pool.end};
    return true;
}

static stack_t take_from_pool(size_t bytes, uint64_t most_bytes)
{
    bool is_first = pool.next + bytes > pool.end;
    size_t count = pool.total_bytes / bytes;
    size_t more_bytes = bytes * (count < 1                   ? 1
                                 : count < STACKS_IN_MAPPING ? count
                                                             : STACKS_IN_MAPPING);
    if (is_first && (pool.total_bytes + more_bytes > most_bytes || !add_to_pool(more_bytes)))
        return (stack_t){0};
    if (!is_first) /* a guard that needs no mapping, from Linux 6.13 on */
        SYS(madvise, pool.next, sys_page_bytes(), MADV_GUARD_INSTALL);
    pool.next += bytes;
    return (stack_t){.ss_sp = (char *)pool.next - bytes, .ss_size = bytes};
}

static stack_t new_stack(size_t bytes)
{
    struct rlimit limit = {0};
    SYS(prlimit64, 0, RLIMIT_AS, NULL, &limit);
    if (limit.rlim_cur != RLIM_INFINITY || (bytes && bytes < SPARING_BYTES))
        bytes = SPARING_BYTES;
    else if (!bytes || bytes > USUAL_BYTES)
        bytes = USUAL_BYTES;
    if (!tracer_take_latch(&tracer.signal_stacks_latch))
        return (stack_t){0};
    stack_t stack = take_from_pool(round_up(bytes, sys_page_bytes()),
                                   SPARING_BYTES + limit.rlim_cur / ADDRESS_SPACE_SHARE);
    latch_drop(&tracer.signal_stacks_latch);
    return stack;
}

void signal_stack_ensure(struct signal_stack *stack, size_t thread_bytes)
{
    stack_t told;
    stack->bytes_in_force = 0;
    if (!stack->own.ss_sp)
        stack->own = inherited;
    if (SYS(sigaltstack, NULL, &told) < 0)
        return;
    if (!(told.ss_flags & SS_DISABLE)) {
        stack->bytes_in_force = told.ss_size;
        return;
    }
    if (!stack->own.ss_sp)
        stack->own = new_stack(thread_bytes);
    inherited = stack->own;
    if (stack->own.ss_sp && SYS(sigaltstack, &stack->own, NULL) == 0)
        stack->bytes_in_force = stack->own.ss_size;
}

void signal_stack_hide(const struct signal_stack *stack, stack_t *told)
{
    if (told->ss_sp && told->ss_sp == stack->own.ss_sp)
        *told = (stack_t){.ss_flags = SS_DISABLE};
}

bool signal_stack_has_room(const struct signal_stack *stack)
{
    return stack->bytes_in_force >= (program_runs_handlers_there ? MIN_SHARED_BYTES : MIN_BYTES);
}

static bool is_crash(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
           number == SIGABRT;
}

bool signal_stack_note_action(int number, const struct sigaction *action)
{
    return !is_crash(number) && action->sa_flags & SA_ONSTACK &&
           (uintptr_t)action->sa_handler > (uintptr_t)SIG_IGN &&
           !atomic_exchange(&program_runs_handlers_there, true);
}

uintptr_t signal_stack_end_of_mapping(uintptr_t address)
{
    for (uint32_t i = 0; i < mapping_count; i++)
        if (address >= mappings[i].start && address < mappings[i].end)
            return mappings[i].end;
    return 0;
}
