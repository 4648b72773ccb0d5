/* A process of ours that only says which signals it gets. Nothing in a signal tells whether it was
 * sent to one process or to a group, but one that a witness got too was not for us alone. */
#pragma once

#include <stdbool.h>
#include <sys/signalfd.h>
#include <sys/types.h>

#include "symbolize/base/vec.h"

typedef VEC(struct signalfd_siginfo) signal_list;

/* One that could not be started, or has ended, has no pid. It may be used, and says nothing. */
struct witness {
    pid_t pid;
    int socket; /* readable when it has something to say */
    signal_list seen;
};

/* What a witness does on the side, in its own process. Either may be NULL. */
struct witness_duties {
    void (*when_idle)(void *context);     /* ten times a second */
    void (*when_orphaned)(void *context); /* once, if we are killed */
    void *context;
};

/* Returns a descriptor from which our blocked signals can be read without waiting. */
int signals_open(void);

/* Adds what such a descriptor has to the list. */
void signals_read(int fd, signal_list *list);

/* Forks it, in our process group. All signals must be blocked, and the standard descriptors open:
 * it closes those. */
struct witness witness_start(struct witness_duties duties);

/* Adds what it has said so far to `seen`. */
void witness_listen(struct witness *witness);

/* The same, with every signal that has reached it by now. Returns false if it has ended. */
bool witness_question(struct witness *witness);

/* Ends it, and reaps it. */
void witness_dismiss(struct witness *witness);
