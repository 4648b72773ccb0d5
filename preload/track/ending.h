/* The end of a process that ends by itself. It waits here for its scan, and the root for its trace.
 */
#pragma once

/* How much of the way out is still to come. */
enum ending {
    ENDING_EXIT,       /* streams are yet to be flushed */
    ENDING_AT_ONCE,    /* only the system call is left */
    ENDING_INTERPOSED, /* another library's _exit is to run, and may change the status */
};

void ending_record(enum ending ending, int status);

/* The last thing that a process does. It does not return if it has stopped other threads. The
 * caller's frame gets the program's registers, where the scan for unreachable blocks sees them. */
static inline __attribute__((always_inline)) void ending_note(enum ending ending, int status)
{
    __builtin_unwind_init();
    ending_record(ending, status);
    __asm__ volatile(""); /* no tail call, which would give the frame up */
}
