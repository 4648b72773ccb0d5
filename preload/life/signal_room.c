#include "preload/life/signal_room.h"

#include "preload/format/newer_linux.h"
#include <sys/auxv.h>
#include <sys/mman.h>

enum {
    /* A larger stack that is nearly full is about to overflow anyway. */
    SMALL_THREAD_BYTES = 256 << 10,
    SMALL_COROUTINE_BYTES = 64 << 10,
    CRAMPED_BYTES = 16 << 10, /* a frame may well reach past the end of such a stack */
    KNOWN_STACKS = 256,
    IS_SMALL = 1, /* added to a bottom */
};

/* The lowest addresses of the latest stacks. A forked child inherits them with the stacks. */
static BULKY _Atomic uintptr_t bottoms[KNOWN_STACKS];
static _Atomic uint32_t bottom_count;
static _Atomic bool has_lost_track;

static bool has_guard(uintptr_t bottom)
{
    return !unwind_page_readable(bottom - 1) && unwind_page_readable(bottom);
}

/* A guard does not say how large its stack is, but stacks of one kind are made side by side. */
static void note_bottom(uintptr_t bottom)
{
    uint32_t count = bottom_count;
    for (uint32_t i = 0; i < count && i < KNOWN_STACKS; i++)
        if ((LOAD(&bottoms[i]) & ~(uintptr_t)IS_SMALL) == bottom)
            return;
    uintptr_t before = LOAD(&bottoms[(count - 1) % KNOWN_STACKS]);
    uintptr_t distance = before < bottom ? bottom - before : before - bottom;
    uintptr_t dropped = atomic_exchange(&bottoms[bottom_count++ % KNOWN_STACKS],
                                        bottom + (distance <= SMALL_COROUTINE_BYTES));
    if (dropped & IS_SMALL && !has_lost_track && has_guard(dropped - IS_SMALL))
        has_lost_track = true;
}

static void note_guard(const void *start, size_t bytes)
{
    if (bytes && bytes <= SMALL_COROUTINE_BYTES)
        note_bottom(round_up((uintptr_t)start + bytes, sys_page_bytes()));
}

void signal_room_note_access(const void *start, size_t bytes, int access)
{
    if (!tracer.process)
        return;
    if (access == PROT_NONE)
        note_guard(start, bytes);
    else if (access & PROT_WRITE && bytes <= SMALL_COROUTINE_BYTES && has_guard((uintptr_t)start))
        note_bottom((uintptr_t)start);
}

void signal_room_note_advice(const void *start, size_t bytes, int advice)
{
    if (advice == MADV_GUARD_INSTALL && tracer.process)
        note_guard(start, bytes);
}

void signal_room_note_context(const stack_t *stack)
{
    static _Atomic uintptr_t latest; /* a pool uses one stack again and again */
    uintptr_t bottom = (uintptr_t)stack->ss_sp;
    if (!tracer.process || stack->ss_size > SMALL_COROUTINE_BYTES || has_lost_track ||
        atomic_exchange(&latest, bottom) == bottom)
        return;
    if (!unwind_page_readable(bottom - 1))
        note_bottom(bottom);
    else if (stack->ss_size <= CRAMPED_BYTES) /* a frame would overwrite the program's data */
        has_lost_track = true;
}

bool signal_room_knows_coroutines(void)
{
    return !has_lost_track;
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

void signal_room_make_for_coroutines(void)
{
    for (uint32_t i = 0; i < bottom_count && i < KNOWN_STACKS; i++) {
        uintptr_t bottom = bottoms[i] & ~(uintptr_t)IS_SMALL;
        if (bottom && unwind_page_readable(bottom))
            open_below(bottom, frame_bytes());
    }
}

void signal_room_make_for_thread(const struct thread *thread)
{
    uintptr_t top = (uintptr_t)thread->handle; /* libc keeps it at the top of the stack */
    uintptr_t bytes = thread->stack_bytes, slack = sys_page_bytes();
    uint32_t pending = thread->pending_count;
    uintptr_t frame = pending ? thread->pending_frames[(pending - 1) % MAX_PENDING_CALLS] : 0;
    if (frame && (top - frame > bytes || top - frame + frame_bytes() + slack > bytes))
        open_below(frame, frame_bytes());
    else if (!frame && top && bytes && bytes <= SMALL_THREAD_BYTES)
        open_below(top - bytes + slack, slack + frame_bytes());
}
