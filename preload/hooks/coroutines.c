/* The calls that give a coroutine its stack, or that stack its guard. */
#include <sys/mman.h>
#include <ucontext.h>

#include "preload/hooks/forwarding.h"
#include "preload/hooks/hook.h"
#include "preload/life/signal_room.h"

WRAP(int, mprotect, (void *start, size_t bytes, int access), (start, bytes, access), ,
     if (result == 0) signal_room_note_access(start, bytes, access))
WRAP(int, madvise, (void *start, size_t bytes, int advice), (start, bytes, advice), ,
     if (result == 0) signal_room_note_advice(start, bytes, advice))

__attribute__((used)) static void *before_makecontext(const ucontext_t *context)
{
    signal_room_note_context(&context->uc_stack);
    return REAL(makecontext);
}

FORWARDING_HOOK(makecontext, before_makecontext);
