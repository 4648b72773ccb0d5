#include "export/watch/zombies.h"

#include "export/proc/probe.h"
#include "export/recording/processes.h"

enum {
    FIRST_LOOK_NS = 20000000, /* by then most have been reaped, which is cheap to find out */
    AGE_PER_GAP = 4,
};

void zombies_add(ended_children *children, struct recording_file *file, ref record, uint64_t now_ns)
{
    const struct recorded_process *child = recording_process(file, record);
    if (child && child->started_by && child->outer_pid > 0)
        VEC_PUSH(children, (struct ended_child){record, now_ns, now_ns + FIRST_LOOK_NS});
}

/* Returns whether it needs another look. */
static bool look(struct ended_child *ended, struct recording_file *file, uint64_t now_ns)
{
    struct recorded_process *child = recording_process(file, ended->record);
    const struct recorded_process *parent = child ? recording_process(file, child->parent) : NULL;
    char state = parent ? probe_child_state(child->outer_pid, parent->outer_pid) : '\0';
    if (state == 'Z')
        child->seen_as_zombie = recording_clock_now(file).ticks;
    ended->next_look_ns = now_ns + FIRST_LOOK_NS + (now_ns - ended->ended_ns) / AGE_PER_GAP;
    return state; /* in any other state, it is still on its way out */
}

void zombies_look(ended_children *children, struct recording_file *file, uint64_t now_ns)
{
    VEC_KEEP_IF(child, children, now_ns < child->next_look_ns || look(child, file, now_ns));
}
