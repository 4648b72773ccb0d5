/* Runs a program as our child, so that to our own parent we seem to be that program. */
#pragma once

#include <signal.h>
#include <sys/types.h>

enum { STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 }; /* as a shell gives them */

/* Returns the child's pid, or says why not and returns -1. From then on our signals are blocked,
 * and we keep no descriptor of the program's but stderr. */
pid_t child_start(char **words);

/* Passes signals on until the child ends. It stays a zombie, so that the watcher can read how. */
siginfo_t child_wait(pid_t program);

/* Reaps the child, and returns its exit status or dies of its signal. */
int child_end_like(pid_t program, const siginfo_t *end);
