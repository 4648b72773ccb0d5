/* The snapshots that the watcher writes unasked: on a timer, and once when memory runs high.
 *
 * Nobody waits for them, so the program comes first. One takes half of the room at most, and is
 * begun again with less detail if the program grows into the rest. */
#pragma once

#include "export/watch/background_conversion.h"
#include "export/watch/tree.h"

/* Start it zeroed but for the first five. */
struct unattended {
    struct tree *tree;
    struct background_conversion *background;
    const struct scans *scans;
    const char *output_path;
    int output_folder;

    uint64_t longest_nap_ns; /* for the watcher, so that it sees the room shrink in time */

    /* Copies of the settings, which the program could overwrite. 0 for none, or none any more. */
    uint64_t every_ns;
    int64_t memory_mark;
    uint64_t next_turn_ns, next_look_ns;
    int doublings;                    /* of the pause between two tries at the trace for memory */
    uint64_t number, last_file_bytes; /* of the latest numbered file, and of the latest of any */
    int last_cause;                   /* of a failure; each is told once in a row */

    char *path; /* of the one that is being written, or NULL */
    bool is_for_memory, gives_way;
    pid_t job_pid;
    uint64_t job_room_bytes; /* at that job's start */
};

void unattended_start(struct unattended *unattended);

/* While no conversion is under way. What our other jobs take is not the program's memory. */
void unattended_begin_if_due(struct unattended *unattended, bool has_other_job);

/* Call it after each advance of the conversion, before another can begin. One on the timer gives
 * way if the run `is_ending`. */
void unattended_follow(struct unattended *unattended, bool is_ending);
