#include "export/watch/tree.h"

#include "export/recording/processes.h"
#include "export/recording/users.h"
#include "export/watch/thread_times.h"
#include "export/watch/titles.h"
#include "preload/format/shared.h"

enum {
    GAP_PER_THREAD_NS = 1000000, /* a few hundred times what reading one costs */
    /* Most of a script's processes end sooner. Each notes its own figures, and a look slows it. */
    FIRST_LOOK_NS = 5000000,
    LONGEST_TITLE_GAP_NS = 500000000,
    UNBORN_PATIENCE_NS = 2000000000, /* for a child whose parent has not said that it exists */
};

static struct recorded_process *process_at(const struct tree *tree, ref where)
{
    return recording_process(tree->file, where);
}

static void take_in_new(struct tree *tree)
{
    recording_refresh(tree->file);
    struct process_list added = recording_processes(tree->file, tree->newest_seen);
    bool root_found = false;
    VEC_EACH (where, &added.records) {
        bool is_root = !tree->root_ended && process_at(tree, *where)->outer_pid == tree->root.pid;
        if (is_root && !root_found)
            tree->root_record = *where;
        root_found |= is_root;
        VEC_PUSH(&tree->members,
                 (struct member){.record = *where, .probe = {is_root ? tree->root.pid : 0, -1, 0}});
    }
    VEC_FREE(&added.records);
    tree->newest_seen = added.newest;
}

static void note_gone(const struct tree *tree, struct recorded_process *process,
                      const struct probe *probe)
{
    if (probe && probe_wait_status(probe, &process->wait_status))
        process->flags |= STATUS_KNOWN;
    process->gone = recording_clock_now(tree->file).ticks;
}

static uint64_t start_ns_of(const struct tree *tree, const struct recorded_process *process)
{
    struct clock_pair first = tree->file->header->first_clock;
    double ns = (double)(process->start - first.ticks) * recording_ns_per_tick(tree->file->header);
    return first.boottime_ns + (ns < (double)INT64_MAX ? (uint64_t)ns : 0);
}

static bool is_alive(struct tree *tree, struct member *member, uint64_t now_ns)
{
    struct recorded_process *process = process_at(tree, member->record);
    if (!process || process->pid < 0)
        return false;
    if (member->probe.pid == tree->root.pid && member->probe.pidfd < 0)
        return member->record == tree->root_record && !tree->root_ended;
    if (process->ending == RECORDED_EXIT)
        return false;
    if (!process->pid) /* a copy of its parent would have the recording mapped */
        return now_ns - start_ns_of(tree, process) < UNBORN_PATIENCE_NS &&
               (process->exec_path || !tree->root_ended || recording_in_use(tree->file));
    /* One that we cannot name is known only by its lock on the recording. */
    if (process->outer_pid <= 0)
        return !tree->root_ended || recording_in_use(tree->file);
    if (!member->probe.pid &&
        !probe_open(&member->probe, process->outer_pid, start_ns_of(tree, process))) {
        note_gone(tree, process, NULL);
        return false;
    }
    if (!probe_has_ended(&member->probe))
        return true;
    note_gone(tree, process, &member->probe);
    return false;
}

void tree_update(struct tree *tree)
{
    /* A process that dies may have started another just before: so look again until none is new. */
    ref newest;
    do {
        newest = tree->file->header->last_process;
        bool root_ends = !tree->root_ended && probe_has_ended(&tree->root);
        take_in_new(tree);
        struct recorded_process *root = process_at(tree, tree->root_record);
        if (root_ends && root)
            note_gone(tree, root, &tree->root);
        tree->root_ended |= root_ends;
        uint64_t now_ns = recording_clock_now(tree->file).boottime_ns;
        size_t kept = 0;
        VEC_EACH (member, &tree->members) {
            if (is_alive(tree, member, now_ns)) {
                tree->members.items[kept++] = *member;
            } else {
                probe_close(&member->probe);
                zombies_add(&tree->ended, tree->file, member->record, now_ns);
            }
        }
        tree->members.count = kept;
    } while (!tree_has_others(tree) && newest != tree->file->header->last_process);
}

bool tree_has_others(const struct tree *tree)
{
    VEC_EACH (member, &tree->members)
        if (member->record != tree->root_record)
            return true;
    return false;
}

/* Most titles are set at the start, so the looks grow rarer with a process's age. */
static void look_for_title(struct tree *tree, struct member *member, uint64_t now_ns)
{
    struct recorded_process *process = process_at(tree, member->record);
    titles_update(tree->file, process, &member->probe);
    uint64_t gap_ns = (now_ns - start_ns_of(tree, process)) / 2;
    member->next_title_ns =
        now_ns + (gap_ns < LONGEST_TITLE_GAP_NS ? gap_ns : LONGEST_TITLE_GAP_NS);
}

static void look_for_hangs(struct tree *tree, uint64_t now_ns)
{
    VEC(struct suspect_process) processes = {0};
    VEC_EACH (member, &tree->members) {
        const struct recorded_process *process = process_at(tree, member->record);
        bool is_stuck =
            standstill_is_sure(&member->standstill) && process->ending == RECORDED_ALIVE;
        if (member->probe.pid)
            VEC_PUSH(&processes, (struct suspect_process){member->record, member->probe.pid,
                                                          is_stuck ? member->standstill.since : 0,
                                                          member->standstill.handlers});
    }
    hangs_look(&tree->hangs, tree->file, processes.items, processes.count, now_ns);
    VEC_FREE(&processes);
}

void tree_sample(struct tree *tree)
{
    uint64_t now_ns = recording_clock_now(tree->file).boottime_ns;
    zombies_look(&tree->ended, tree->file, now_ns);
    VEC_EACH (member, &tree->members) {
        struct recorded_process *process = process_at(tree, member->record);
        if (!member->probe.pid || now_ns - start_ns_of(tree, process) < FIRST_LOOK_NS)
            continue;
        samples_take(&member->sampling, tree->file, process, &member->probe, now_ns);
        if (now_ns >= member->next_title_ns)
            look_for_title(tree, member, now_ns);
        if (now_ns >= member->next_threads_ns)
            member->next_threads_ns =
                now_ns + (uint64_t)GAP_PER_THREAD_NS *
                             thread_times_update(tree->file, process, member->probe.pid);
        standstill_look(&member->standstill, tree->file, process, &member->probe, now_ns);
    }
    look_for_hangs(tree, now_ns);
}
