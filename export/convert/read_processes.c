/* The process tree. Each record knows only itself and perhaps its parent, so images are joined to
 * what they replaced, and exit statuses to their processes, by pid and time. */
#include <sys/wait.h>

#include "export/convert/base/reader.h"
#include "export/convert/time/loading.h"
#include "export/recording/processes.h"
#include "preload/format/title.h"
#include "symbolize/base/memory.h"

/* A start, or a parent's report of an end. */
struct moment {
    uint64_t ticks;
    ref where;
    const struct recorded_process *start;
    const struct recorded_exit *end;
};

/* What a pid is doing, while the moments are replayed. */
struct tenant {
    const struct recorded_process *record;
    ref where;
    process_id process, parent; /* no process yet for a spawned child that has not joined */
    const struct recorded_exit *end;
};

struct replay {
    struct reader *reader;
    VEC(struct moment) moments;
    VEC(struct tenant) tenants;
    struct map tenant_by_pid;
};

static int compare_moments(const void *left, const void *right)
{
    const struct moment *a = left, *b = right;
    return a->ticks != b->ticks ? COMPARE(a->ticks, b->ticks) : COMPARE(a->where, b->where);
}

static void collect_moments(struct replay *replay)
{
    struct reader *reader = replay->reader;
    struct process_list processes = recording_processes(reader->file, 0);
    VEC_EACH (where, &processes.records) {
        const struct recorded_process *process =
            reader_record_once(reader, *where, sizeof *process);
        if (process && process->pid > 0)
            VEC_PUSH(&replay->moments, (struct moment){process->start, *where, process, NULL});
    }
    VEC_FREE(&processes.records);
    /* The reader knows whether that is damage. */
    reader_record_once(reader, processes.broken_at, sizeof(struct recorded_process));
    const struct recorded_exit *end;
    for (ref where = reader->header->last_exit;
         (end = reader_record_once(reader, where, sizeof *end)); where = end->next)
        VEC_PUSH(&replay->moments, (struct moment){end->time, where, NULL, end});
    VEC_SORT(&replay->moments, compare_moments);
}

static uint64_t pid_key(uint64_t pid_namespace, int32_t pid)
{
    return pid_namespace << 32 | (uint32_t)pid;
}

static struct tenant *tenant_of(struct replay *replay, uint64_t pid_namespace, int32_t pid)
{
    uint32_t position = pid > 0 ? map_get(&replay->tenant_by_pid, pid_key(pid_namespace, pid)) : 0;
    return position ? &replay->tenants.items[position - 1] : NULL;
}

static process_id add_process(struct reader *reader, struct model_process process,
                              const struct recorded_process *record)
{
    struct model *model = reader->model;
    process_id id = model->processes.count;
    process.rank = reader->settings.rank >= 0 ? (int32_t)reader->settings.rank : -1;
    if (record && record->rank >= 0)
        process.rank = record->rank;
    process.host = reader_field(reader, reader->header->host, sizeof reader->header->host);
    process.traced = record;
    process.heap.unseen = !record;
    VEC_PUSH(&model->processes, process);
    VEC_PUSH(&reader->lives, (struct life){.record = record,
                                           .main_thread = model->threads.count,
                                           .latest_ns = process.start_ns,
                                           .counter_base = model->counters.count - COUNTER_HEAP});
    VEC_PUSH(&model->threads, (struct model_thread){.process = id,
                                                    .tid = process.timeline_pid,
                                                    .name = process.name,
                                                    .start_ns = process.start_ns});
    for (int kind = COUNTER_HEAP; record && kind < COUNTER_KINDS; kind++)
        VEC_PUSH(&model->counters,
                 (struct model_counter){.process = id,
                                        .name = model_add_string(model, counter_specs[kind].name),
                                        .unit = counter_specs[kind].unit,
                                        .kind = kind});
    return id;
}

static void end_process(struct reader *reader, process_id id, enum process_end end, int code,
                        uint64_t ticks)
{
    struct model_process *process = &reader->model->processes.items[id];
    process->end = end;
    process->end_code = code;
    process->end_ns = reader_time(reader, ticks);
    reader->lives.items[id].end_known = true;
}

static void read_command_line(struct reader *reader, const struct recorded_process *record,
                              struct model_process *process)
{
    size_t bytes;
    const char *line = recording_name(reader->file, record->command_line, &bytes);
    size_t cut = line ? strnlen(line, bytes) : 0;
    if (line && cut < bytes) {
        process->command_line = model_add_text(reader->model, line, cut);
        process->command_end = model_add_text(reader->model, line + cut + 1, bytes - cut - 1);
    } else {
        process->command_line = reader_name(reader, record->command_line);
    }
    const struct recorded_title *title = reader_record(reader, record->title, sizeof *title);
    if (title)
        process->title = reader_field(reader, title->text, sizeof title->text);
}

static struct model_process describe(struct reader *reader, const struct recorded_process *record,
                                     process_id parent, bool replaces_parent)
{
    struct model_process process = {
        .pid = record->outer_pid > 0 ? record->outer_pid : record->pid,
        .parent = parent,
        .name = reader_field(reader, record->name, sizeof record->name),
        .program = record->program
                       ? reader_name(reader, record->program)
                       : reader_field(reader, record->first_name, sizeof record->first_name),
        .start_ns = reader_time(reader, record->start),
    };
    read_command_line(reader, record, &process);
    if (replaces_parent) {
        process.pid = reader->model->processes.items[parent].pid;
        process.timeline_pid = reader->model->processes.items[parent].timeline_pid;
    } else {
        process.timeline_pid = record->outer_pid > 0 ? process.pid : reader_invent_id(reader);
    }
    return process;
}

static void replace(struct reader *reader, process_id old, process_id new, uint64_t ticks)
{
    end_process(reader, old, END_EXEC, 0, ticks);
    reader->lives.items[old].successor = new;
}

/* Gives a program that never joined a process of its own. */
static void add_untraced(struct reader *reader, struct tenant *tenant)
{
    const struct recorded_process *record = tenant->record;
    process_id old = tenant->process;
    struct model_process process = describe(reader, record, old ? old : tenant->parent, old);
    if (record->exec_path && record->ending != RECORDED_EXIT) {
        process.title = process.command_end = 0;
        process.command_line = reader_name(reader, record->exec_path);
        process.program = process.name = model_add_string(
            reader->model, lbasename(model_string(reader->model, process.command_line)));
    }
    if (old)
        process.start_ns = reader_time(reader, record->end);
    tenant->process = add_process(reader, process, NULL);
    reader->lives.items[tenant->process].origin = record;
    reader->lives.items[tenant->process].lost_preload = record->flags & EXEC_WITHOUT_PRELOAD;
    reader->lives.items[tenant->process].ran_program =
        record->exec_path && record->ending != RECORDED_EXIT;
    if (old)
        replace(reader, old, tenant->process, record->end);
    else
        *map_slot(&reader->processes, tenant->where) = tenant->process;
}

/* Settles how the pid's last image ended. */
static void vacate(struct reader *reader, struct tenant *tenant)
{
    const struct recorded_process *record = tenant->record;
    if (!tenant->process || record->ending == RECORDED_EXEC)
        add_untraced(reader, tenant);
    reader->lives.items[tenant->process].was_reaped = tenant->end;
    uint64_t ticks = record->gone;
    if (tenant->end && (!ticks || tenant->end->time < ticks))
        ticks = tenant->end->time;
    if (record->ending == RECORDED_EXIT)
        ticks = record->end;
    int status = tenant->end ? tenant->end->wait_status : record->wait_status;
    bool has_status = tenant->end || (record->flags & STATUS_KNOWN);
    if (has_status && WIFSIGNALED(status))
        end_process(reader, tenant->process, END_SIGNAL, WTERMSIG(status), ticks);
    else if (has_status || record->ending == RECORDED_EXIT)
        end_process(reader, tenant->process, END_EXIT,
                    has_status ? WEXITSTATUS(status) : record->exit_code & 0xff, ticks);
    else if (ticks)
        end_process(reader, tenant->process, END_ABRUPT, 0, ticks);
    tenant->record = NULL;
}

static struct tenant *predecessor(struct replay *replay, const struct recorded_process *image)
{
    struct tenant *tenant = tenant_of(replay, image->pid_namespace, image->pid);
    if (!tenant || !tenant->record)
        tenant = tenant_of(replay, replay->reader->header->root_pid_namespace, image->outer_pid);
    if (image->origin != ORIGIN_IMAGE || !tenant || !tenant->record)
        return NULL;
    uint64_t gone = tenant->record->gone;
    return tenant->record->ending == RECORDED_EXIT || (gone && gone < image->start) ? NULL : tenant;
}

static process_id parent_of(struct replay *replay, const struct recorded_process *record)
{
    if (record->parent)
        return map_get(&replay->reader->processes, record->parent);
    const struct tenant *parent = tenant_of(replay, record->pid_namespace, record->parent_pid);
    return parent ? parent->process : 0;
}

static void replay_start(struct replay *replay, const struct recorded_process *record, ref where)
{
    struct reader *reader = replay->reader;
    struct tenant *before = predecessor(replay, record),
                  tenant = {.record = record, .where = where};
    process_id replaced = before ? before->process : 0;
    tenant.parent = replaced ? replaced : before ? before->parent : parent_of(replay, record);
    uint64_t loading_ns = loading_ns_of(reader, record, before ? before->record : NULL);
    if (record->origin != ORIGIN_SPAWN) {
        struct model_process process = describe(reader, record, tenant.parent, replaced);
        process.start_ns -= loading_ns;
        tenant.process = add_process(reader, process, record);
        reader->lives.items[tenant.process].loading_ns = loading_ns;
        reader->lives.items[tenant.process].foreign_ids =
            record->pid_namespace != reader->header->root_pid_namespace;
        reader->lives.items[tenant.process].origin = before ? before->record : NULL;
        *map_slot(&reader->processes, where) = tenant.process;
    }
    if (replaced) {
        replace(reader, replaced, tenant.process, record->start);
        reader->model->processes.items[replaced].end_ns -= loading_ns;
    } else if (before) {
        *map_slot(&reader->processes, before->where) = tenant.process;
    }
    if (before)
        before->record = NULL;
    VEC_PUSH(&replay->tenants, tenant);
    *map_slot(&replay->tenant_by_pid, pid_key(record->pid_namespace, record->pid)) =
        replay->tenants.count;
    int32_t outer_pid = record->outer_pid > 0 || !before ? record->outer_pid : 0;
    if (outer_pid > 0)
        *map_slot(&replay->tenant_by_pid, pid_key(reader->header->root_pid_namespace, outer_pid)) =
            replay->tenants.count;
}

void read_processes(struct reader *reader)
{
    struct replay replay = {.reader = reader};
    VEC_PUSH(&reader->lives, (struct life){0});
    collect_moments(&replay);
    VEC_EACH (moment, &replay.moments) {
        if (moment->start) {
            replay_start(&replay, moment->start, moment->where);
            continue;
        }
        struct tenant *tenant = tenant_of(&replay, moment->end->pid_namespace, moment->end->pid);
        if (tenant && tenant->record) {
            tenant->end = moment->end;
            vacate(reader, tenant);
            *map_slot(&reader->reaped, moment->where) = tenant->process;
        }
    }
    VEC_EACH (tenant, &replay.tenants)
        if (tenant->record)
            vacate(reader, tenant);
    VEC_FREE(&replay.moments);
    VEC_FREE(&replay.tenants);
    map_free(&replay.tenant_by_pid);
}

static void add_life_instants(struct reader *reader, process_id id)
{
    const struct model_process *process = &reader->model->processes.items[id];
    thread_id thread = reader->lives.items[id].main_thread;
    struct args args = {0};
    args_set(&args, ARG_FLOW_IN, id);
    if (process->command_line)
        args_set(&args, ARG_MESSAGE, process->command_line);
    reader_add_instant(reader, thread, CATEGORY_THREAD, "process start", process->start_ns, &args);
    if (process->end == END_RUNNING || process->end == END_EXEC)
        return;
    args = (struct args){0};
    if (process->end == END_ABRUPT)
        args_set(&args, ARG_MESSAGE, model_add_string(reader->model, "it ended abruptly"));
    else
        args_set(&args, process->end == END_EXIT ? ARG_STATUS : ARG_SIGNAL, process->end_code);
    reader_add_instant(reader, thread, CATEGORY_THREAD, "process end", process->end_ns, &args);
}

void read_ends(struct reader *reader)
{
    struct model *model = reader->model;
    for (process_id id = 1; id < model->processes.count; id++) {
        struct model_process *process = &model->processes.items[id];
        uint64_t latest_ns = reader->lives.items[id].latest_ns;
        if (process->end_ns < latest_ns)
            process->end_ns = latest_ns;
        if (model->run.end_ns < process->end_ns)
            model->run.end_ns = process->end_ns;
    }
    for (process_id id = 1; id < model->processes.count; id++) {
        struct model_process *process = &model->processes.items[id];
        if (!reader->lives.items[id].end_known) {
            process->end = reader->tree_ended ? END_ABRUPT : END_RUNNING;
            process->end_ns = model->run.end_ns;
        }
        if (reader_records(reader, CATEGORY_THREAD))
            add_life_instants(reader, id);
    }
}
