/* It starts with the processes whose threads all wait, and drops each that somebody else could
 * wake, until none is dropped. Those that are left can never go on. */
#include "export/watch/hangs.h"

#include "export/base/numbers.h"
#include "export/proc/relations.h"
#include "export/recording/processes.h"
#include "preload/format/shared.h"
#include "symbolize/base/index.h"

enum {
    MIN_GAP_NS = 100000000,
    CONFIRMATIONS = 2, /* /proc is read one process at a time, so one look may mix two moments */
    MAX_HANGS = 64,
};

struct party {
    struct relations relations;
    ref record; /* 0 outside the tree */
    bool is_stuck;
    enum handlers handlers;
    event_list waits;
    /* One of those, and one who could have ended it. */
    const struct event *wait;
    struct party *awaited;
    const struct party *reached_from; /* in the search for circles */
};

struct survey {
    struct recording_file *file;
    VEC(struct party) parties;
};

static bool is_outer_pipe(const struct recording_header *header, uint32_t inode)
{
    for (int i = 0; i < MAX_OUTER_PIPES; i++)
        if (header->outer_pipes[i] == inode)
            return true;
    return false;
}

/* The pipe that it waits at, or 0. */
static uint32_t pipe_of(const struct survey *survey, const struct party *party,
                        const struct event *wait)
{
    VEC_EACH (end, &party->relations.pipes)
        if (end->fd == wait->fd && !is_outer_pipe(survey->file->header, end->inode))
            return end->inode;
    return 0;
}

static bool is_read(const struct survey *survey, const struct event *wait)
{
    return wait->kind == EVENT_FILE &&
           survey->file->header->calls[wait->call - 1].action == ACTION_READ;
}

static bool could_end(const struct survey *survey, const struct party *waiter,
                      const struct event *wait, const struct party *other)
{
    if (wait->kind == EVENT_WAIT)
        return other->relations.parent == waiter->relations.pid &&
               (wait->awaited_pid < 0 || wait->awaited_pid == other->relations.pid);
    uint32_t inode = pipe_of(survey, waiter, wait);
    VEC_EACH (end, &other->relations.pipes)
        if (end->inode == inode && (is_read(survey, wait) ? end->writes : end->reads))
            return true;
    return false;
}

/* A wait that nobody could end is not one that we understand, or is about to end by itself. */
static bool could_go_on(struct survey *survey, struct party *party)
{
    VEC_EACH (wait, &party->waits) {
        struct party *awaited = NULL;
        VEC_EACH (other, &survey->parties) {
            if (!could_end(survey, party, wait, other))
                continue;
            /* A signal may make a process write to its own pipe, or to its idle workers'. */
            enum handlers least = other == party ? HANDLERS_ROUTINE : HANDLERS_FOR_ORDERS;
            if (!other->is_stuck || (is_read(survey, wait) && other->handlers >= least))
                return true;
            awaited = awaited && awaited != party ? awaited : other;
        }
        if (!awaited)
            return true;
        party->wait = wait;
        party->awaited = awaited;
    }
    return false;
}

/* Returns whether any that waits for another process is left. */
static bool drop_those_who_could_go_on(struct survey *survey)
{
    bool has_dropped = true, is_any_left = false;
    while (has_dropped) {
        has_dropped = is_any_left = false;
        VEC_EACH (party, &survey->parties) {
            if (party->is_stuck && could_go_on(survey, party)) {
                party->is_stuck = false;
                has_dropped = true;
            }
            is_any_left |= party->is_stuck && party->waits.count;
        }
    }
    return is_any_left;
}

/* An untraced program may have handed a pipe to a process that we never heard of. */
static void add_strangers(struct survey *survey)
{
    struct map members = {0};
    VEC_EACH (party, &survey->parties)
        *map_slot(&members, party->relations.pid) = true;
    proc_list all = proc_processes();
    VEC_EACH (pid, &all)
        if (!map_get(&members, *pid))
            VEC_PUSH(&survey->parties, (struct party){.relations = relations_of(*pid)});
    VEC_FREE(&all);
    map_free(&members);
}

/* Returns false if one of them may hold any pipe. */
static bool read_relations(struct survey *survey, bool only_stuck)
{
    VEC_EACH (party, &survey->parties)
        if (!party->relations.is_readable && (party->is_stuck || !only_stuck) &&
            !(party->relations = relations_of(party->relations.pid)).is_readable)
            return false;
    return true;
}

static bool find_stuck(struct survey *survey, const struct suspect_process *processes, size_t count)
{
    bool has_transfer = false;
    struct map places = {0}; /* by pid: a process has a record for each program that it has run */
    for (const struct suspect_process *process = processes; process < processes + count;
         process++) {
        struct party party = {{.pid = process->pid},
                              process->record,
                              .is_stuck = process->since,
                              .handlers = process->handlers};
        if (party.is_stuck)
            party.waits = standstill_outward_waits(survey->file,
                                                   recording_process(survey->file, party.record));
        VEC_EACH (wait, &party.waits)
            has_transfer |= wait->kind == EVENT_FILE;
        struct party *known = VEC_AT_KEY(&survey->parties, &places, process->pid, party);
        if (party.is_stuck && !known->is_stuck)
            *known = party;
    }
    map_free(&places);
    if (!has_transfer) /* waits for children alone make no circle */
        return false;
    /* A busy server may have thousands of descriptors, so the others are read only if need be. */
    if (!read_relations(survey, true) || !drop_those_who_could_go_on(survey) ||
        !read_relations(survey, false) || !drop_those_who_could_go_on(survey))
        return false;
    add_strangers(survey);
    return drop_those_who_could_go_on(survey);
}

static struct recorded_hang *hang_at(const struct recording_file *file, ref where)
{
    struct recorded_hang *hang = recording_record(file, where, sizeof *hang);
    return hang && hang->count
               ? recording_record(file, where, sizeof *hang + hang->count * sizeof *hang->calls)
               : NULL;
}

/* Whether a process is in a hang that has been written, in the same call. */
static bool has_call(const struct recorded_hang *hang, const struct party *party)
{
    for (const struct hung_call *call = hang->calls; call < hang->calls + hang->count; call++)
        if (call->process == party->record && call->event.start == party->wait->start)
            return true;
    return false;
}

/* `entry` is in a circle. `first` is the same, or one that waits for it. */
static void write_chain(struct recording_file *file, const struct party *first,
                        const struct party *entry)
{
    struct recorded_hang *hang;
    uint32_t written = 0, count = 1 + (first != entry);
    for (ref where = file->header->hangs; (hang = hang_at(file, where)); where = hang->next)
        if (has_call(hang, entry) || ++written == MAX_HANGS)
            return;
    for (const struct party *party = entry->awaited; party != entry; party = party->awaited)
        count++;
    uint64_t bytes = sizeof *hang + count * sizeof *hang->calls, end;
    ref where = recording_claim(file->header, bytes, ESSENTIAL_BYTES, &end) / REF_BYTES;
    if (!(hang = recording_record(file, where, bytes)))
        return;
    const struct party *party = first;
    for (uint32_t i = 0; i < count; i++, party = party->awaited)
        hang->calls[i] = (struct hung_call){*party->wait, party->record,
                                            .awaited = i + 1 < count ? i + 1 : first != entry};
    hang->count = count;
    hang->until = recording_clock_now(file).ticks;
    recording_link(&file->header->hangs, &hang->next, where);
}

/* Those that only wait for a circle, as the shell that started it does, are left out. But a process
 * that waits for itself may be meant to idle until it is killed, unless another waits for it. */
static void write_circles(struct survey *survey)
{
    VEC_EACH (start, &survey->parties) {
        struct party *party = start, *next = start->is_stuck ? start->awaited : NULL;
        for (; party && party->is_stuck && !party->reached_from; party = party->awaited)
            party->reached_from = start;
        if (next && next != start && next->awaited == next)
            write_chain(survey->file, start, next);
        else if (party && party->reached_from == start && party->awaited != party)
            write_chain(survey->file, party, party);
    }
}

static bool still_holds(const struct recorded_hang *hang, const struct suspect_process *processes,
                        size_t count)
{
    uint32_t waiting = 0;
    for (const struct hung_call *call = hang->calls; call < hang->calls + hang->count; call++)
        for (const struct suspect_process *process = processes; process < processes + count;
             process++)
            waiting +=
                process->record == call->process && process->since && process->since <= hang->until;
    return waiting == hang->count;
}

static void prolong_hangs(struct recording_file *file, const struct suspect_process *processes,
                          size_t count)
{
    struct recorded_hang *hang = hang_at(file, file->header->hangs);
    for (int left = MAX_HANGS; hang && left; left--, hang = hang_at(file, hang->next))
        if (still_holds(hang, processes, count))
            hang->until = recording_clock_now(file).ticks;
}

void hangs_look(struct hangs *known, struct recording_file *file,
                const struct suspect_process *processes, size_t count, uint64_t now_ns)
{
    prolong_hangs(file, processes, count);
    uint64_t state = 0;
    for (size_t i = 0; i < count; i++)
        state = processes[i].since ? hash_mix(state, processes[i].since) : state;
    if (state != known->state) {
        known->state = state;
        known->first_seen_ns = now_ns;
        lower_to(&known->next_question_ns, now_ns + MIN_GAP_NS);
    }
    if (!state || now_ns < known->next_question_ns || !proc_is_ours())
        return;
    struct survey survey = {.file = file};
    known->confirmations = find_stuck(&survey, processes, count) ? known->confirmations + 1 : 0;
    if (known->confirmations >= CONFIRMATIONS)
        write_circles(&survey);
    /* A process that does not wait may close its end, or exit, at any time. */
    known->next_question_ns =
        now_ns + MIN_GAP_NS + (known->confirmations == 1 ? 0 : (now_ns - known->first_seen_ns) / 4);
    VEC_EACH (party, &survey.parties) {
        VEC_FREE(&party->relations.pipes);
        VEC_FREE(&party->waits);
    }
    VEC_FREE(&survey.parties);
}
