#include "preload/life/signal_room.h"

#include "preload/calls/signal_stack.h"
#include "preload/format/newer_linux.h"
#include <sys/auxv.h>
#include <sys/mman.h>

enum {
    /* A larger stack that is nearly full is about to overflow anyway. */
    SMALL_THREAD_BYTES = 256 << 10,
    SMALL_COROUTINE_BYTES = 64 << 10,
    CRAMPED_BYTES = 16 << 10, /* a frame may well reach past the end of such a stack */
    LEAST_COROUTINE_BYTES = 1 << 10,
    KNOWN_STACKS = 1024,
};

/* The lowest addresses of the latest small stacks, or 0. A forked child inherits them with the
 * stacks. */
static BULKY _Atomic uintptr_t bottoms[KNOWN_STACKS];
static _Atomic uint32_t bottom_count;
static _Atomic bool has_lost_track;
/* Just above the latest guard, however large its stack seemed. */
static _Atomic uintptr_t latest_bottom;

static __thread struct {
    uintptr_t not_start, not_end; /* inverted, or the scan would take them for pointers */
} latest_mapping;

static bool has_guard(uintptr_t bottom)
{
    return !unwind_page_readable(bottom - 1) && unwind_page_readable(bottom);
}

static _Atomic uintptr_t *find_bottom(uintptr_t bottom)
{
    for (uint32_t i = 0, count = bottom_count; i < count && i < KNOWN_STACKS; i++)
        if (LOAD(&bottoms[i]) == bottom)
            return &bottoms[i];
    return NULL;
}

static void add_bottom(uintptr_t bottom)
{
    if (has_lost_track || find_bottom(bottom))
        return;
    uintptr_t dropped = atomic_exchange(&bottoms[bottom_count++ % KNOWN_STACKS], bottom);
    if (dropped && has_guard(dropped))
        has_lost_track = true;
}

/* Java guards each thread's own stack. */
static bool seems_large(uintptr_t bottom)
{
    return (uintptr_t)pthread_self() - bottom <= current->stack_bytes ||
           (bottom >= ~latest_mapping.not_start &&
            bottom + SMALL_COROUTINE_BYTES < ~latest_mapping.not_end);
}

/* A guard does not say how large its stack is. Its mapping does, unless that is a pool of stacks.
 */
static void note_guard(const void *start, size_t bytes)
{
    if (!bytes || bytes > SMALL_COROUTINE_BYTES)
        return;
    uintptr_t bottom = round_up((uintptr_t)start + bytes, sys_page_bytes());
    uintptr_t before = atomic_exchange(&latest_bottom, bottom);
    uintptr_t distance = before < bottom ? bottom - before : before - bottom;
    bool is_beside = distance && distance <= SMALL_COROUTINE_BYTES;
    if (is_beside && seems_large(before))
        add_bottom(before);
    if (is_beside || !seems_large(bottom))
        add_bottom(bottom);
}

void signal_room_note_access(const void *start, size_t bytes, int access)
{
    if (!tracer.process)
        return;
    if (access == PROT_NONE)
        note_guard(start, bytes);
    else if (access & PROT_WRITE && bytes <= SMALL_COROUTINE_BYTES && has_guard((uintptr_t)start))
        add_bottom((uintptr_t)start);
}

void signal_room_note_mapping(const void *start, size_t bytes, int access, int flags)
{
    if (flags & (MAP_FIXED | MAP_STACK))
        signal_room_note_access(start, bytes, access);
    if (!(flags & MAP_FIXED)) {
        latest_mapping.not_start = ~(uintptr_t)start;
        latest_mapping.not_end = ~((uintptr_t)start + bytes);
    }
}

void signal_room_note_advice(const void *start, size_t bytes, int advice)
{
    if (advice == MADV_GUARD_INSTALL && tracer.process)
        note_guard(start, bytes);
}

/* Rust gives each thread a small one, with a guard. */
void signal_room_note_signal_stack(void)
{
    stack_t stack;
    _Atomic uintptr_t *known = bottom_count && SYS(sigaltstack, NULL, &stack) == 0 && stack.ss_sp
                                   ? find_bottom((uintptr_t)stack.ss_sp)
                                   : NULL;
    if (known)
        *known = 0;
}

/* A signal stack also takes some of the program's handlers, so only a thread in need gets one. */
void signal_room_note_context(const stack_t *stack)
{
    struct thread *thread = current;
    if (!thread->slot)
        return;
    thread->coroutine = *stack;
    if (thread->has_room_to_die || recording.header->settings.leaks != LEAKS_ALL ||
        stack->ss_size < LEAST_COROUTINE_BYTES || stack->ss_size > SMALL_COROUTINE_BYTES)
        return;
    thread->has_room_to_die = true;
    signal_stack_ensure(&thread->sampler.stack, thread->stack_bytes);
}

/* A context that makecontext has not made may say anything. */
static uintptr_t bottom_of_coroutine(const struct thread *thread, size_t most_bytes)
{
    stack_t stack = thread->coroutine;
    bool is_small = stack.ss_size >= LEAST_COROUTINE_BYTES && stack.ss_size <= most_bytes;
    return is_small && unwind_page_readable((uintptr_t)stack.ss_sp) ? (uintptr_t)stack.ss_sp : 0;
}

bool signal_room_is_cramped(const struct thread *thread)
{
    uintptr_t bottom = bottom_of_coroutine(thread, CRAMPED_BYTES);
    return bottom && !has_guard(bottom);
}

/* With what the handler needs, and what a hook has used below its caller's frame. */
static uintptr_t frame_bytes(void)
{
    enum { USUAL_BYTES = 3 << 10, OWN_BYTES = 1 << 10 };
    int saved_errno = errno;
    uintptr_t bytes = getauxval(AT_MINSIGSTKSZ);
    errno = saved_errno;
    return (bytes > USUAL_BYTES ? bytes : USUAL_BYTES) + OWN_BYTES;
}

static void open_below(uintptr_t address, uintptr_t bytes)
{
    char probe;
    uintptr_t page_bytes = sys_page_bytes();
    for (uintptr_t page = (address - 1) & -page_bytes; page + page_bytes > address - bytes;
         page -= page_bytes) {
        /* The second fails if a sandbox keeps us from telling. */
        if (unwind_page_readable(page) || !unwind_page_readable((uintptr_t)&probe))
            continue;
        SYS(madvise, page, page_bytes, MADV_GUARD_REMOVE);
        if (SYS(mprotect, page, page_bytes, PROT_READ | PROT_WRITE) == -ENOMEM)
            SYS(mmap, page, page_bytes, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    }
}

static void open_guard(uintptr_t bottom)
{
    if (bottom && unwind_page_readable(bottom))
        open_below(bottom, frame_bytes());
}

bool signal_room_make_for_coroutines(void)
{
    if (has_lost_track)
        return false;
    open_guard(latest_bottom);
    for (uint32_t i = 0; i < bottom_count && i < KNOWN_STACKS; i++)
        open_guard(bottoms[i]);
    return true;
}

void signal_room_make_for_thread(const struct thread *thread)
{
    uintptr_t top = (uintptr_t)thread->handle; /* libc keeps it at the top of the stack */
    uintptr_t bytes = thread->stack_bytes, slack = sys_page_bytes();
    uint32_t pending = thread->pending_count;
    uintptr_t frame = pending ? thread->pending_frames[(pending - 1) % MAX_PENDING_CALLS] : 0;
    open_guard(bottom_of_coroutine(thread, SMALL_COROUTINE_BYTES));
    if (frame && (top - frame > bytes || top - frame + frame_bytes() + slack > bytes))
        open_below(frame, frame_bytes());
    else if (!frame && top && bytes && bytes <= SMALL_THREAD_BYTES)
        open_below(top - bytes + slack, slack + frame_bytes());
}
