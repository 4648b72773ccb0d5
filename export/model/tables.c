/* The descriptions of the model's tables, other than the totals. */
#include "export/model/model.h"

/* clang-format off */
#define ROW struct model_run
const struct field run_fields[] = {
    EARLIEST(start_ns), LATEST(end_ns), LABEL(realtime_offset_ns, IS_NUMBER),
    LABEL(monotonic_offset_ns, IS_NUMBER), LABEL(settings, IS_STRING), SUM(lost_events),
    SUM(lost_stacks), ANY(captured_data), ANY(partial), MOST(sample_interval_bytes),
    SUM(lost_samples), ANY(has_samples), ANY(has_wakers), ANY(attached), {0}};
#undef ROW

#define ROW struct model_process
const struct field process_fields[] = {
    KEY(pid, IS_NUMBER), LABEL(timeline_pid, IS_NUMBER), LABEL(parent, IS_PROCESS),
    LABEL(name, IS_STRING), LABEL(command_line, IS_STRING), LABEL(rank, IS_NUMBER),
    LABEL(host, IS_STRING), EARLIEST(start_ns), LATEST(end_ns),
    LABEL(end, IS_NUMBER, .last = END_ABRUPT, .otherwise = END_ABRUPT), LABEL(end_code, IS_NUMBER),
    ANY(traced), MOST(peak_rss_bytes), SUM(cpu_ns), HEAP_FIELDS, SUM(peak_mapped_bytes),
    LABEL(is_group, IS_NUMBER), SUM(members.count), SUM(members.execs), SUM(members.duration_ns),
    SUM(members.unscanned), SUM(members.left_out),
    LABEL(members.why_unscanned, IS_NUMBER, .last = SCAN_OUTCOMES - 1, .otherwise = SCAN_UNKNOWN),
    LABEL(scan.outcome, IS_NUMBER, .last = SCAN_OUTCOMES - 1, .otherwise = SCAN_UNKNOWN),
    SUM(scan.unreachable_bytes), SUM(scan.allocator_free_bytes), MOST(scan.rss_bytes),
    MOST(scan.rss_live_bytes), MOST(scan.rss_free_bytes), MOST(scan.rss_mapped_bytes),
    ANY(scan.is_counted), SUM(scan.unreachable_blocks), SUM(scan.unnamed_bytes),
    SUM(scan.unnamed_blocks), SUM(scan.unparsed_bytes),
    LABEL(program, IS_STRING), TIME_FIELDS(time), TIME_FIELDS(busy_time), SUM(busy_threads),
    SUM(work_ns), SUM(page_faults),
    ANY(attach.is_partial), ANY(attach.was_scanned), SUM(attach.unreachable_bytes),
    SUM(attach.gained_bytes), SUM(attach.unseen_threads),
    LABEL(title, IS_STRING), LABEL(command_end, IS_STRING), {0}};
#undef ROW

#define ROW struct model_thread
static const struct field thread_fields[] = {
    PROCESS_KEY, KEY(tid, IS_NUMBER), LABEL(name, IS_STRING), EARLIEST(start_ns),
    LABEL(is_track, IS_NUMBER), TIME_FIELDS(time), {0}};
#undef ROW

#define ROW struct model_note
static const struct field note_fields[] = {
    KEY(kind, IS_NUMBER, .last = NOTE_DAMAGE, .otherwise = NOTE_LIMIT), KEY(process, IS_PROCESS),
    KEY(message, IS_STRING), {0}};
#undef ROW

#define ROW struct model_module
static const struct field module_fields[] = {
    KEY(path, IS_STRING), KEY(build_id, IS_STRING), LABEL(is_library, IS_NUMBER), {0}};
#undef ROW

#define ROW struct model_frame
static const struct field frame_fields[] = {
    KEY(offset, IS_NUMBER), KEY(module, IS_MODULE), KEY(function, IS_STRING), KEY(file, IS_STRING),
    KEY(line, IS_NUMBER), KEY(inline_depth, IS_NUMBER), KEY(flags, IS_NUMBER),
    KEY(whole_function, IS_STRING), {0}};
#undef ROW

#define ROW struct model_capture
static const struct field capture_fields[] = {
    KEY(tag, IS_STRING), EARLIEST(start_ns), LATEST(end_ns), {0}};
#undef ROW

#define ROW struct model_blocked
static const struct field blocked_fields[] = {
    KEY(thread, IS_THREAD, .needed = true), KEY(holder, IS_THREAD), KEY(name, IS_STRING),
    KEY(object, IS_STRING), KEY(stack, IS_STACK), KEY(holder_stack, IS_STACK), EARLIEST(start_ns),
    CATEGORY_KEY, ANY(traits), ANY(facts), VARIABLE_FIELDS, {0}};
#undef ROW

#define ROW struct model_counter
static const struct field counter_fields[] = {
    KEY(process, IS_PROCESS), KEY(name, IS_STRING),
    LABEL(unit, IS_NUMBER, .last = UNIT_BYTES, .otherwise = UNIT_NONE), KEY(thread, IS_THREAD),
    KEY(kind, IS_NUMBER, .last = COUNTER_KINDS - 1, .otherwise = COUNTER_OTHER), {0}};
#undef ROW

#define ROW struct model_sample
static const struct field sample_fields[] = {
    KEY(thread, IS_THREAD, .needed = true), STACK_KEY, KEY(time_ns, IS_TIME), SUM(ns), {0}};
#undef ROW

#define ROW struct model_segment
static const struct field segment_fields[] = {
    KEY(owner, IS_PROCESS, .needed = true), KEY(leads_to, IS_NUMBER, .last = LEADS_TO_STALL, .otherwise = SKIP_ROW),
    KEY(since_ns, IS_TIME), PROCESS_KEY, KEY(thread, IS_THREAD), KEY(start_ns, IS_TIME), LATEST(end_ns),
    KEY(kind, IS_NUMBER, .last = SEGMENT_UNKNOWN, .otherwise = SEGMENT_UNKNOWN),
    KEY(call, IS_STRING), KEY(stack, IS_STACK), {0}};
#undef ROW
/* clang-format on */

const struct model_table model_tables[MODEL_TABLES] = {
    [MODEL_PROCESSES] = TABLE(struct model, processes, process_fields),
    [MODEL_THREADS] = TABLE(struct model, threads, thread_fields),
    [MODEL_NOTES] = TABLE(struct model, notes, note_fields),
    [MODEL_MODULES] = TABLE(struct model, modules, module_fields),
    [MODEL_FRAMES] = TABLE(struct model, frames, frame_fields),
    [MODEL_CAPTURES] = TABLE(struct model, captures, capture_fields),
    [MODEL_BLOCKED] = TABLE(struct model, blocked, blocked_fields),
    [MODEL_COUNTERS] = TABLE(struct model, counters, counter_fields),
    [MODEL_SAMPLES] = TABLE(struct model, samples, sample_fields),
    [MODEL_SEGMENTS] = TABLE(struct model, segments, segment_fields),
};
