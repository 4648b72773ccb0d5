#include "export/watch/tree.h"

#include "export/recording/mapped.h"
#include "export/recording/processes.h"
#include "export/recording/users.h"
#include "export/watch/thread_times.h"
#include "export/watch/titles.h"
#include "preload/format/shared.h"

enum {
    FIRST_SAMPLES = 8,
    MAX_SAMPLES = 2048,
    FIRST_GAP_NS = 5000000,
    GAP_PER_THREAD_NS = 1000000, /* a few hundred times what reading one costs */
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
        VEC_PUSH(&tree->members, (struct member){.record = *where,
                                                 .probe = {is_root ? tree->root.pid : 0, -1, 0},
                                                 .sample_gap_ns = FIRST_GAP_NS});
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
            if (is_alive(tree, member, now_ns))
                tree->members.items[kept++] = *member;
            else
                probe_close(&member->probe);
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

static size_t series_bytes(uint32_t capacity)
{
    return sizeof(struct sample_series) + capacity * sizeof(struct sample);
}

/* Returns the process's series, with room for one more sample, or NULL. */
static struct sample_series *series_with_room(struct tree *tree, struct member *member)
{
    ref where = process_at(tree, member->record)->samples;
    struct sample_series *series = recording_record(tree->file, where, sizeof *series);
    uint32_t count = series ? series->count : 0, capacity = series ? series->capacity : 0;
    if (count > capacity || capacity > MAX_SAMPLES ||
        (series && !recording_record(tree->file, where, series_bytes(capacity))))
        return NULL;
    if (count < capacity)
        return series;
    member->sample_gap_ns += count >= MAX_SAMPLES / 16 ? member->sample_gap_ns : 0;
    if (count == MAX_SAMPLES) {
        for (uint32_t i = 0; i < count / 2; i++)
            series->samples[i] = series->samples[2 * i + 1];
        series->count = count / 2;
        return series;
    }
    capacity = capacity ? 4 * capacity : FIRST_SAMPLES;
    uint64_t end,
        offset = recording_claim(tree->file->header, series_bytes(capacity), ESSENTIAL_BYTES, &end);
    struct sample_series *larger =
        recording_record(tree->file, offset / REF_BYTES, series_bytes(capacity));
    if (!larger)
        return NULL;
    if (series)
        memcpy(larger->samples, series->samples, count * sizeof *series->samples);
    larger->capacity = capacity;
    larger->count = count;
    process_at(tree, member->record)->samples = offset / REF_BYTES;
    return larger;
}

static void take_sample(struct tree *tree, struct member *member)
{
    struct recorded_process *process = process_at(tree, member->record);
    struct usage usage;
    if (process->origin == ORIGIN_SPAWN || process->ending != RECORDED_ALIVE ||
        !probe_usage(&member->probe, &usage))
        return;
    raise_atomically((_Atomic uint64_t *)&process->end_cpu_ns, usage.cpu_ns);
    process->system_ns = usage.system_ns;
    struct sample_series *series = series_with_room(tree, member);
    uint32_t count = series ? series->count : 0;
    if (!series || count >= MAX_SAMPLES ||
        (char *)&series->samples[count + 1] > tree->file->body + tree->file->body_bytes)
        return;
    /* The file pages that were not the recording's at the last measurement are still not. */
    if (recording_share_is_unsure(tree->file->header, process,
                                  (int64_t)(usage.file_rss_bytes - member->own_file_bytes))) {
        raise_atomically(&process->resident_bytes, mapped_resident_bytes(member->probe.pid));
        member->own_file_bytes =
            usage.file_rss_bytes - recording_share(tree->file->header, process);
    }
    uint64_t share = recording_share(tree->file->header, process);
    series->samples[count] = (struct sample){
        .time = recording_clock_now(tree->file).ticks,
        .cpu_ns = usage.cpu_ns,
        .rss_bytes = (int64_t)(usage.rss_bytes -
                               (share < usage.file_rss_bytes ? share : usage.file_rss_bytes)),
        .heap_bytes = process->heap_bytes,
        .mapped_bytes = process->mapped_bytes,
        .open_files = process->open_files,
    };
    series->count = count + 1;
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

void tree_sample(struct tree *tree)
{
    uint64_t now_ns = recording_clock_now(tree->file).boottime_ns;
    VEC_EACH (member, &tree->members) {
        if (member->probe.pid && now_ns >= member->next_sample_ns) {
            take_sample(tree, member);
            member->next_sample_ns = now_ns + member->sample_gap_ns;
        }
        if (member->probe.pid && now_ns >= member->next_title_ns)
            look_for_title(tree, member, now_ns);
        if (member->probe.pid && now_ns >= member->next_threads_ns)
            member->next_threads_ns =
                now_ns + (uint64_t)GAP_PER_THREAD_NS *
                             thread_times_update(tree->file, process_at(tree, member->record));
        if (member->probe.pid)
            standstill_look(&member->standstill, tree->file, process_at(tree, member->record),
                            &member->probe, now_ns);
    }
}
