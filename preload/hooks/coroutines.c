/* The calls that change to a coroutine, or give its stack a guard. */
#include <sys/mman.h>
#include <ucontext.h>

#include "preload/hooks/forwarding.h"
#include "preload/hooks/hook.h"
#include "preload/life/signal_room.h"

WRAP(int, mprotect, (void *start, size_t bytes, int access), (start, bytes, access), ,
     if (result == 0) signal_room_note_access(start, bytes, access))
WRAP(int, madvise, (void *start, size_t bytes, int advice), (start, bytes, advice), ,
     if (result == 0) signal_room_note_advice(start, bytes, advice))

/* These save the caller's frame, or never return, so the hooks must have none. */
__attribute__((used)) static void *before_swapcontext(const ucontext_t *old, const ucontext_t *next)
{
    (void)old;
    signal_room_note_context(&next->uc_stack);
    return REAL(swapcontext);
}

__attribute__((used)) static void *before_setcontext(const ucontext_t *next)
{
    signal_room_note_context(&next->uc_stack);
    return REAL(setcontext);
}

FORWARDING_HOOK(swapcontext, before_swapcontext);
FORWARDING_HOOK(setcontext, before_setcontext);
