/* The process group, the terminal and the stops that the program would have had in our place.
 *
 * The shell knows only our pid, and the group that we are in. The program shares that group, unless
 * it has one of its own. Had it been in our place, its own group would be the one that bears our
 * pid, so from then on we lead that one, and the two groups act as one job. */
#pragma once

#include <stdatomic.h>

#include "export/run/witness.h"

struct job {
    pid_t self, program;
    bool leads;       /* our group bears our pid */
    bool in_pipeline; /* others in our group may need the terminal */
    bool stderr_is_pipe;
    bool is_split;        /* we lead, and the program has a group of its own */
    pid_t programs_group; /* at the latest job_update */
    /* One witness is in our group. The other is in the program's own, or else alone. It also acts
     * for us after the two signals that we cannot pass on, SIGSTOP and SIGKILL. */
    struct witness inside, outside;
    _Atomic bool *stopped_with_program; /* shared with the second */
};

/* Call before we close our standard descriptors. */
struct job job_plan(void);

/* Once `program` is set, and before it runs. */
void job_start(struct job *job);

/* Looks which group the program is in, and keeps the terminal with it. */
void job_update(struct job *job);

/* If the program has left a group that is not ours for one of its own, does the same. Deal with the
 * old group's signals first. */
void job_follow_program(struct job *job);

/* A member of the group `needy`, one of the job's two, was stopped for using the terminal. If the
 * other has it, this hands it over, continues that group and returns true. */
bool job_lend_terminal(const struct job *job, pid_t needy);

/* The program has been stopped by this signal. Stops us too, until one of us is continued. */
void job_stop_with_program(struct job *job, int number);

void job_end(struct job *job);
