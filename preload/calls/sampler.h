/* CPU samples. Each thread has a timer on its user-time clock, which only a tick outside the kernel
 * advances. So the signal never arrives inside a system call, and none fails with EINTR. */
#pragma once

#include "preload/thread/thread.h"

/* On the thread itself. They do nothing unless the run is sampled. */
void sampler_start(struct thread *thread);
void sampler_end(struct thread *thread);

/* libc sets its own handler when it makes its first thread. This takes the signal back. */
void sampler_keep_handler(void);

/* No thread of this process is sampled between these two, which nest. Afterwards each is sampled
 * again only if that is still safe. */
void sampler_hold(void);
void sampler_release(void);

/* Before the program takes the signal for itself. */
void sampler_give_up(void);

/* Makes the program's call of sigaltstack, as if the thread had no stack of ours. */
long sampler_sigaltstack(long (*real)(const stack_t *, stack_t *), const stack_t *stack,
                         stack_t *old);

/* Before the program sets a handler, with or without flags. */
void sampler_note_handler(int number, sighandler_t handler);
void sampler_note_action(int number, const struct sigaction *action);

/* For the start and the end of an attach: looks at the handlers that the program has already, and
 * deletes every timer. */
void sampler_note_earlier_actions(void);
void sampler_stop_all(void);
