/* The descriptions of the model's tables, other than the totals. */
#include "export/model/model.h"

#define ROW struct model_run
const struct field run_fields[] = {
    FIELD(start_ns, ROLE_MIN, IS_TIME),
    FIELD(end_ns, ROLE_MAX, IS_TIME),
    FIELD(realtime_offset_ns, ROLE_LABEL, IS_NUMBER),
    FIELD(monotonic_offset_ns, ROLE_LABEL, IS_NUMBER),
    FIELD(settings, ROLE_LABEL, IS_STRING),
    FIELD(lost_events, ROLE_SUM, IS_NUMBER),
    FIELD(lost_stacks, ROLE_SUM, IS_NUMBER),
    FIELD(captured_data, ROLE_ANY, IS_NUMBER),
    FIELD(partial, ROLE_ANY, IS_NUMBER),
    FIELD(sample_interval_bytes, ROLE_MAX, IS_NUMBER),
    {0},
};
#undef ROW

#define ROW struct model_process
const struct field process_fields[] = {
    FIELD(pid, ROLE_KEY, IS_NUMBER),
    FIELD(timeline_pid, ROLE_LABEL, IS_NUMBER),
    FIELD(parent, ROLE_LABEL, IS_PROCESS),
    FIELD(name, ROLE_LABEL, IS_STRING),
    FIELD(command_line, ROLE_LABEL, IS_STRING),
    FIELD(rank, ROLE_LABEL, IS_NUMBER),
    FIELD(host, ROLE_LABEL, IS_STRING),
    FIELD(start_ns, ROLE_MIN, IS_TIME),
    FIELD(end_ns, ROLE_MAX, IS_TIME),
    FIELD(end, ROLE_LABEL, IS_NUMBER, .last = END_ABRUPT, .otherwise = END_ABRUPT),
    FIELD(end_code, ROLE_LABEL, IS_NUMBER),
    FIELD(traced, ROLE_ANY, IS_NUMBER),
    FIELD(peak_rss_bytes, ROLE_MAX, IS_NUMBER),
    FIELD(cpu_ns, ROLE_SUM, IS_NUMBER),
    HEAP_FIELDS,
    FIELD(peak_mapped_bytes, ROLE_SUM, IS_NUMBER), /* like the peaks of the rows that it bounds */
    FIELD(is_group, ROLE_LABEL, IS_NUMBER),
    FIELD(members.count, ROLE_SUM, IS_NUMBER),
    FIELD(members.execs, ROLE_SUM, IS_NUMBER),
    FIELD(members.duration_ns, ROLE_SUM, IS_NUMBER),
    {0},
};
#undef ROW

#define ROW struct model_thread
static const struct field thread_fields[] = {
    PROCESS_KEY,
    FIELD(tid, ROLE_KEY, IS_NUMBER),
    FIELD(name, ROLE_LABEL, IS_STRING),
    FIELD(start_ns, ROLE_MIN, IS_TIME),
    FIELD(is_track, ROLE_LABEL, IS_NUMBER),
    {0},
};
#undef ROW

#define ROW struct model_note
static const struct field note_fields[] = {
    FIELD(kind, ROLE_KEY, IS_NUMBER, .last = NOTE_DAMAGE, .otherwise = NOTE_LIMIT),
    FIELD(process, ROLE_KEY, IS_PROCESS),
    FIELD(message, ROLE_KEY, IS_STRING),
    {0},
};
#undef ROW

#define ROW struct model_module
static const struct field module_fields[] = {
    FIELD(path, ROLE_KEY, IS_STRING),
    FIELD(build_id, ROLE_KEY, IS_STRING),
    {0},
};
#undef ROW

#define ROW struct model_frame
static const struct field frame_fields[] = {
    FIELD(offset, ROLE_KEY, IS_NUMBER),   FIELD(module, ROLE_KEY, IS_MODULE),
    FIELD(function, ROLE_KEY, IS_STRING), FIELD(file, ROLE_KEY, IS_STRING),
    FIELD(line, ROLE_KEY, IS_NUMBER),     FIELD(inline_depth, ROLE_KEY, IS_NUMBER),
    FIELD(flags, ROLE_KEY, IS_NUMBER),    {0},
};
#undef ROW

#define ROW struct model_capture
static const struct field capture_fields[] = {
    FIELD(tag, ROLE_KEY, IS_STRING),
    FIELD(start_ns, ROLE_MIN, IS_TIME),
    FIELD(end_ns, ROLE_MAX, IS_TIME),
    {0},
};
#undef ROW

#define ROW struct model_blocked
static const struct field blocked_fields[] = {
    FIELD(thread, ROLE_KEY, IS_THREAD, .needed = true),
    FIELD(holder, ROLE_KEY, IS_THREAD),
    FIELD(name, ROLE_KEY, IS_STRING),
    FIELD(object, ROLE_KEY, IS_STRING),
    FIELD(stack, ROLE_KEY, IS_STACK),
    FIELD(holder_stack, ROLE_KEY, IS_STACK),
    FIELD(start_ns, ROLE_MIN, IS_TIME),
    CATEGORY_KEY,
    FIELD(traits, ROLE_ANY, IS_NUMBER),
    {0},
};
#undef ROW

#define ROW struct model_counter
static const struct field counter_fields[] = {
    FIELD(process, ROLE_KEY, IS_PROCESS),
    FIELD(name, ROLE_KEY, IS_STRING),
    FIELD(unit, ROLE_LABEL, IS_NUMBER, .last = UNIT_BYTES, .otherwise = UNIT_NONE),
    FIELD(thread, ROLE_KEY, IS_THREAD),
    FIELD(kind, ROLE_KEY, IS_NUMBER, .last = COUNTER_KINDS - 1, .otherwise = COUNTER_OTHER),
    {0},
};
#undef ROW

const struct model_table model_tables[MODEL_TABLES] = {
    [MODEL_PROCESSES] = TABLE(struct model, processes, process_fields),
    [MODEL_THREADS] = TABLE(struct model, threads, thread_fields),
    [MODEL_NOTES] = TABLE(struct model, notes, note_fields),
    [MODEL_MODULES] = TABLE(struct model, modules, module_fields),
    [MODEL_FRAMES] = TABLE(struct model, frames, frame_fields),
    [MODEL_CAPTURES] = TABLE(struct model, captures, capture_fields),
    [MODEL_BLOCKED] = TABLE(struct model, blocked, blocked_fields),
    [MODEL_COUNTERS] = TABLE(struct model, counters, counter_fields),
};
