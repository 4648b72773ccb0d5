/* Runs a program as our child, so that to our own parent we seem to be that program. */
#pragma once

#include <signal.h>

#include "export/run/job.h"

enum { STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 }; /* as a shell gives them */

/* Turns this process into the program, which is looked up in PATH, or says why not and exits. */
_Noreturn void child_execute(char **words);

/* Makes the program's process, which waits for child_run. Says why if it cannot. From then on our
 * signals are blocked, our arguments are gone, and descriptors from 3 on are free. */
bool child_prepare(struct job *job, char **words);

/* Lets the program run, and stands in for it until it ends. It stays a zombie, so that the watcher
 * can read how it ended. `recording` is a descriptor, or -1. */
siginfo_t child_run(struct job *job, int recording);

/* Reaps the child, and returns its exit status or dies of its signal. */
int child_end_like(const siginfo_t *end);
