/* The end of a process that ends by itself. The root waits here for its trace. */
#pragma once

/* How much of the way out is still to come. */
enum ending {
    ENDING_EXIT,       /* streams are yet to be flushed */
    ENDING_AT_ONCE,    /* only the system call is left */
    ENDING_INTERPOSED, /* another library's _exit is to run, and may change the status */
};

/* The last thing that a process does. It does not return in a root whose other threads it has
 * stopped. */
void ending_note(enum ending ending, int status);
