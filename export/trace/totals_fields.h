/* The plain fields of each embedded table, which have one name in model.h and in totals.proto. The
 * writer and the reader both expand these lists, so a field cannot reach only one of them.
 *
 *   NUMBER(field)            any value will do
 *   ID(field, table)         a row of the model's `table`, or 0
 *   NEEDED(field, table)     the same, but never 0
 *   CHOICE(field, last, or)  an enum; a value past `last`, from a later release, is read as `or` */
#pragma once

/* clang-format off */
#define RUN_FIELDS \
    NUMBER(start_ns) NUMBER(end_ns) NUMBER(realtime_offset_ns) NUMBER(monotonic_offset_ns) \
    ID(settings, strings) NUMBER(lost_events) NUMBER(lost_stacks) NUMBER(captured_data) \
    NUMBER(partial)

#define HEAP_FIELDS \
    NUMBER(allocations) NUMBER(allocated_bytes) NUMBER(peak_bytes) NUMBER(leaked_bytes) \
    NUMBER(peak_ns) NUMBER(history_step_ns) CHOICE(history_count, HISTORY_POINTS, HISTORY_POINTS) \
    NUMBER(estimated) NUMBER(unseen)

#define PROCESS_FIELDS \
    NUMBER(pid) NUMBER(timeline_pid) NUMBER(parent) ID(name, strings) ID(command_line, strings) \
    NUMBER(rank) ID(host, strings) NUMBER(start_ns) NUMBER(end_ns) \
    CHOICE(end, END_ABRUPT, END_ABRUPT) NUMBER(end_code) NUMBER(traced) NUMBER(peak_rss_bytes) \
    NUMBER(cpu_ns)

#define THREAD_FIELDS \
    NEEDED(process, processes) NUMBER(tid) ID(name, strings) NUMBER(start_ns) NUMBER(is_track)

#define NOTE_FIELDS CHOICE(kind, NOTE_DAMAGE, NOTE_LIMIT) ID(process, processes) ID(message, strings)

#define MODULE_FIELDS ID(path, strings) ID(build_id, strings)

#define FRAME_FIELDS \
    NUMBER(offset) ID(module, modules) ID(function, strings) ID(file, strings) NUMBER(line) \
    NUMBER(inline_depth) NUMBER(flags)

#define HEAP_FLOW_FIELDS \
    NUMBER(allocated_bytes) NUMBER(allocations) NUMBER(freed_bytes) NUMBER(frees)

#define HEAP_SITE_FIELDS \
    NEEDED(process, processes) NEEDED(stack, stacks) NUMBER(temporary) NUMBER(estimated)

#define CALL_TOTAL_FIELDS \
    NEEDED(process, processes) NEEDED(stack, stacks) ID(name, strings) ID(object, strings) \
    ID(holder_stack, stacks) ID(holder_context, stacks) NUMBER(category) \
    CHOICE(action, ACTION_COUNT - 1, ACTION_OTHER) NUMBER(threads) NUMBER(count) NUMBER(errors) \
    NUMBER(bytes) NUMBER(total_ns) NUMBER(max_ns) NUMBER(first_ns) NUMBER(last_ns) NUMBER(live) \
    NUMBER(live_peak)

#define ZONE_FIELDS \
    NEEDED(process, processes) ID(name, strings) ID(function, strings) ID(file, strings) \
    NUMBER(line) NUMBER(count) NUMBER(total_ns) NUMBER(self_ns) NUMBER(max_ns) NUMBER(flops)

#define CAPTURE_FIELDS ID(tag, strings) NUMBER(start_ns) NUMBER(end_ns)

#define CAPTURE_HEAP_FIELDS NEEDED(process, processes)

#define BLOCKED_FIELDS \
    NEEDED(thread, threads) ID(holder, threads) ID(name, strings) ID(object, strings) \
    ID(stack, stacks) ID(holder_stack, stacks) NUMBER(start_ns) NUMBER(category)

#define COUNTER_FIELDS \
    ID(process, processes) ID(name, strings) CHOICE(unit, UNIT_BYTES, UNIT_NONE) ID(thread, threads)
/* clang-format on */
