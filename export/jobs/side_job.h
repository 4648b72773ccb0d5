/* Work that takes much time or memory runs in a child process, on a copy of ours. We go on with
 * other things meanwhile, the memory goes back to the system at the end, and running out of it
 * costs only the job. A job can take no more than the room that there was at its start. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

/* All that the caller is to learn goes to `reply`. It may take `room_bytes` more of memory. */
typedef void side_job_function(void *context, uint64_t room_bytes, FILE *reply);

enum side_job_state {
    SIDE_JOB_NONE,
    SIDE_JOB_RUNS,
    SIDE_JOB_DONE,
    SIDE_JOB_SHORT_OF_MEMORY,
    SIDE_JOB_CRASHED
};

/* A zeroed one is none. */
struct side_job {
    enum side_job_state state;
    char *reply; /* of one that is done */
    size_t reply_bytes;
    bool may_repeat; /* it has written nothing that cannot be taken back */

    pid_t pid;
    int reply_fd;
    struct side_job_board *board;
};

/* `bell`, a futex in shared memory or NULL, advances when the job has its reply. If no process can
 * be started, the work is done in this one before the call returns, and is not confined. So is
 * small work while there is ample room, since a fork would take longer than the work. */
void side_job_start(struct side_job *job, side_job_function *work, void *context, bool is_small,
                    _Atomic uint32_t *bell);

/* Brings `state` up to date, and returns whether the job still runs. */
bool side_job_runs(struct side_job *job);

/* `heartbeat`, unless it is NULL, advances while the job gets processor time. */
void side_job_wait(struct side_job *job, _Atomic uint32_t *heartbeat);

/* Unless it is just done, a job that runs will soon be found short of memory, or else crashed. */
void side_job_stop(const struct side_job *job, bool for_memory);

/* The processor time of a job that runs; otherwise 0. */
uint64_t side_job_cpu_ns(const struct side_job *job);

/* For a job that has ended. It is none again. */
void side_job_free(struct side_job *job);

/* For the work to call as it begins to write a file. If it does not get to the end, the temporary
 * file is removed. NULL stands for a pipe or a device, whose bytes cannot be taken back. */
void side_job_note_output(const char *temporary_path);

/* For the work to ask. Otherwise nothing confines it, and nothing can stop it. */
bool side_job_has_own_process(void);

/* For work with its own process that should take less memory than it may, and write no file beyond
 * a size unless that is 0. Returns the room that it has now. */
uint64_t side_job_keep_to(uint64_t memory_bytes, uint64_t file_bytes);
