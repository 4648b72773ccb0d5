/* Stops the process's other threads for good, as the kernel's exit would.
 *
 * One store stops every thread that reaches a hook. Then each takes a signal whose handler never
 * returns. It is the one that libc keeps for setuid, which a program cannot block, and since no
 * call returns, none sees EINTR. A stopped thread may hold any lock, so the caller must then take
 * none, and must end the process without libc. */
#pragma once

#include <stdbool.h>
#include <ucontext.h>

/* Whether a thread that we know of, other than the caller, is still running. */
bool halt_is_needed(void);

enum halt {
    HALT_NONE, /* a sandbox forbids it, or an exec is under way */
    HALT_SOME, /* the signal could harm the others, so the process must end at once */
    HALT_ALL,
};

/* Blocks the caller's signals, and does not wait for the threads: one that is inside vfork, say,
 * stops when that returns. */
enum halt halt_other_threads(void);

/* For a hook that finds DETOUR_HALTING. It returns only if the caller is to go on. */
void halt_at_hook(void);

/* Around an exec of this process's own. The signal would outlast one, and kill the new program, so
 * the first does not return once the threads are being stopped. */
void halt_before_exec(void);
void halt_after_exec(void);

/* Call when the program sets a signal stack through libc. */
void halt_note_signal_stack(void);

/* In a handler that never returns. If it runs on a signal stack, the scan could not otherwise tell
 * how much of the thread's own stack is in use. */
void halt_note_place(const ucontext_t *context);
