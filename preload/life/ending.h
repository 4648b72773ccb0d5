/* The end of a process that ends by itself, or by a signal that we catch. It waits here for its
 * scan, and the root for its trace. */
#pragma once

#include <ucontext.h>

/* How much of the way out is still to come. */
enum ending {
    ENDING_EXIT,       /* streams are yet to be flushed */
    ENDING_AT_ONCE,    /* only the system call is left */
    ENDING_INTERPOSED, /* another library's _exit is to run, and may change the status */
};

/* The last thing that a process does. It does not return if it has stopped other threads. `called`
 * is the function that the program called to exit: what is older on the stack is the program's. */
void ending_note(enum ending ending, int status, const void *called);

/* The same in the handler `called`, with all signals blocked. The signal then ends the process.
 * SIGPIPE does that at once, unless another thread has begun the ending. */
_Noreturn void ending_by_signal(int number, const void *called, const ucontext_t *context);
