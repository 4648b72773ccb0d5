/* The one model of a run. Readers build it; writers and reports only read it.
 *
 * Strings, modules, frames, stacks, processes and threads are numbered from 1, and item 0 of each
 * array is a zeroed "none". Every id in a finished model is in range. Times are CLOCK_BOOTTIME
 * nanoseconds, with the user's offset already added. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "preload/format/category.h"
#include "symbolize/base/index.h"
#include "symbolize/base/vec.h"

typedef uint32_t string_id, module_id, frame_id, stack_id, process_id, thread_id;

/* ---- Code ---- */

struct model_module {
    string_id path;
    string_id build_id; /* lower-case hex */
};

enum frame_flag {
    FRAME_INLINED = 1,
    FRAME_RUNTIME = 2, /* in libc or a language's runtime, or from a system header */
    FRAME_UNNAMED = 4, /* no symbol: `function` is "module+0xOFFSET" */
    FRAME_MARKER = 8,  /* no code: "[truncated]", "[other]" or "[no stack]" */
};

/* One function at one call site. The inline levels of an address share its module and offset. */
struct model_frame {
    uint64_t offset;  /* the return address, less the module's load bias */
    module_id module; /* 0 for markers and generated code */
    string_id function, file;
    uint32_t line;
    uint16_t inline_depth; /* 0 for the physical function */
    uint16_t flags;
};

struct model_stack {
    uint32_t first, depth; /* in `stack_frames`, innermost first; at least one frame */
    frame_id caller;       /* the stack pattern may have kept it out of the frames; may be 0 */
    stack_id same_frames;  /* the first stack with exactly these frames, usually this one */
};

/* ---- Processes and threads ---- */

enum process_end {
    END_RUNNING, /* alive when the trace was taken */
    END_EXIT,    /* `end_code` is the exit status */
    END_SIGNAL,  /* `end_code` is the signal */
    END_EXEC,
    END_ABRUPT, /* gone, and nobody learnt how */
};

enum { FIRST_INVENTED_PID = 1 << 30 }; /* and tid: far above the kernel's */
enum { HISTORY_POINTS = 16, SIZE_CLASSES = 32 };

struct model_heap {
    uint64_t allocations, allocated_bytes; /* counted, never estimated */
    uint64_t peak_bytes, leaked_bytes;     /* sums over the process's sites */
    uint64_t peak_ns;
    /* A site's history[i] is its live bytes at start_ns + (i + 1) * history_step_ns. */
    uint64_t history_step_ns;
    uint32_t history_count;
    /* Allocations by size: class n is for 2^(n-1) < size <= 2^n, and the last takes the rest. */
    uint64_t size_classes[SIZE_CLASSES];
    bool estimated; /* some blocks were sampled */
    bool unseen;    /* the heap was not recorded, or not all of it: never say "no leaks" */
};

/* Adds a process's heap to a sum over processes, whose peak is the largest one's. */
void model_heap_add(struct model_heap *sum, const struct model_heap *heap);

/* One program image: an exec starts a new process with the same pid. */
struct model_process {
    int32_t pid;          /* as the root's namespace sees it, or its own where that is unknown */
    int32_t timeline_pid; /* `pid`, or an invented one; no two processes alive at once share it */
    process_id parent;    /* an earlier one: which forked or spawned it, or what exec replaced */
    string_id name, command_line;
    int32_t rank; /* -1 for none */
    string_id host;
    uint64_t start_ns, end_ns;
    enum process_end end;
    int32_t end_code;
    bool traced; /* false for a child that never joined the recording */
    uint64_t peak_rss_bytes, cpu_ns;
    struct model_heap heap;
};

struct model_thread {
    process_id process;
    int32_t tid; /* on the timeline; the main thread's is its process's timeline_pid */
    string_id name;
    uint64_t start_ns;
    bool is_track; /* no thread, but a named track of its process; its tid is invented */
};

/* ---- The timeline ---- */

/* Traces show these as debug.NAME, except the flows. An event's `caller` comes from its stack. */
enum arg {
    ARG_PATH,
    ARG_FD,
    ARG_BYTES,
    ARG_ADDRESS,
    ARG_ERRNO,
    ARG_DATA,
    ARG_LOCK,
    ARG_HOLDER,
    ARG_HOLDER_CALLER,
    ARG_OBJECT,
    ARG_STATUS,
    ARG_SIGNAL,
    ARG_MESSAGE,
    ARG_COUNT,
    ARG_FLOW_OUT, /* an arrow starts here; one id for each arrow, never 0 */
    ARG_FLOW_IN,  /* and ends here */
    ARG_INSTANCE,
    ARG_FLOPS,
    ARG_FILE,
    ARG_LINE,
    ARG_FUNCTION,
    ARG_CATEGORY, /* no arg in a trace: the category that the program gave, in place of `user` */
    ARG_KINDS,
};

enum arg_type { ARG_IS_INTEGER, ARG_IS_POINTER, ARG_IS_STRING, ARG_IS_FLOW };

extern const struct arg_spec {
    const char *name;
    enum arg_type type; /* an integer is an int64_t, and a string is a string_id */
} arg_specs[ARG_KINDS];

/* The args of one event, while it is being built or read. */
struct args {
    uint32_t present; /* a bit for each enum arg */
    uint64_t values[ARG_KINDS];
};

static inline void args_set(struct args *args, enum arg arg, uint64_t value)
{
    args->present |= 1u << arg;
    args->values[arg] = value;
}

enum { DURATION_UNFINISHED = -1, DURATION_INSTANT = -2 };

struct model_event {
    uint64_t start_ns;
    int64_t duration_ns; /* or a DURATION_ value */
    thread_id thread;
    string_id name;
    stack_id stack;     /* may be 0 */
    uint32_t arg_mask;  /* a bit for each enum arg */
    uint32_t first_arg; /* in `arg_values`, in the order of the bits */
    uint8_t category;
};

/* UINT64_MAX for an unfinished slice, and the start for an instant. */
static inline uint64_t model_event_end_ns(const struct model_event *event)
{
    if (event->duration_ns == DURATION_UNFINISHED)
        return UINT64_MAX;
    return event->start_ns + (event->duration_ns > 0 ? (uint64_t)event->duration_ns : 0);
}

enum counter_unit { UNIT_NONE, UNIT_COUNT, UNIT_BYTES };

struct model_point {
    uint64_t time_ns;
    double value;
};

struct model_counter {
    process_id process;
    string_id name;
    enum counter_unit unit;
    thread_id thread;               /* 0 unless it belongs to one thread of the process */
    VEC(struct model_point) points; /* in time order */
};

/* ---- Totals, which cover the whole run whatever the timeline lost ---- */

/* Cumulative. Freed never exceeds allocated. */
struct heap_flow {
    uint64_t allocated_bytes, allocations, freed_bytes, frees;
};

static inline uint64_t live_bytes(const struct heap_flow *flow)
{
    return flow->allocated_bytes - flow->freed_bytes;
}

static inline uint64_t live_blocks(const struct heap_flow *flow)
{
    return flow->allocations - flow->frees;
}

static inline void heap_flow_add(struct heap_flow *sum, const struct heap_flow *flow)
{
    sum->allocated_bytes += flow->allocated_bytes;
    sum->allocations += flow->allocations;
    sum->freed_bytes += flow->freed_bytes;
    sum->frees += flow->frees;
}

/* One for each process and stack. No field of `at_peak` exceeds that of `at_end`. */
struct model_heap_site {
    process_id process;
    stack_id stack; /* never 0 */
    struct heap_flow at_peak, at_end;
    uint64_t temporary; /* blocks freed before their thread allocated again */
    uint64_t history[HISTORY_POINTS];
    bool estimated;
};

/* One for each process, stack, call, object and holder. Categories: mmap, io, lock and wait. A copy
 * counts twice: as a read of its source, and as a write of its destination. */
struct model_call_total {
    process_id process;
    stack_id stack; /* never 0 */
    string_id name;
    string_id object; /* a path or a lock; 0 for waits and anonymous mappings */
    /* Locks only. Where the holder took the lock: its whole stack, or just the innermost physical
     * frame if the lock was not yet known to be contended. In that case the context is a whole
     * stack that the holder was on while it held the lock. */
    stack_id holder_stack, holder_context;
    uint8_t category, action;
    uint32_t threads; /* at least this many threads made the call */
    uint64_t count, errors, bytes, total_ns, max_ns;
    uint64_t first_ns, last_ns;
    uint64_t live, live_peak; /* descriptors still open, or bytes still mapped */
};

/* One for each process, name and source location of a zone. */
struct model_zone {
    process_id process;
    string_id name, function, file;
    uint32_t line;
    uint64_t count, total_ns, self_ns, max_ns, flops;
};

/* The totals again, for only what happened during the captures with one tag. */
struct model_capture {
    string_id tag;
    uint64_t start_ns, end_ns; /* of the first and of the last of them */
    VEC(struct model_capture_heap {
        process_id process;
        struct model_heap heap;
    })
    heaps;
    VEC(struct model_heap_site) heap_sites;
    VEC(struct model_call_total) call_totals;
    VEC(struct model_zone) zones;
};

/* A call that had not returned when its process ended, or when the trace was taken. A lock with
 * several holders gives one row for each. The holder of a join is the thread being joined. */
struct model_blocked {
    thread_id thread, holder;
    string_id name, object;
    stack_id stack, holder_stack;
    uint64_t start_ns;
    uint8_t category;
};

/* Something that the tracer could not see, or a limit that it met, as one sentence. */
struct model_note {
    enum note_kind { NOTE_UNSEEN, NOTE_LIMIT, NOTE_SYMBOLS, NOTE_DAMAGE } kind;
    process_id process; /* may be 0 */
    string_id message;
};

struct model_run {
    uint64_t start_ns, end_ns;
    int64_t realtime_offset_ns, monotonic_offset_ns; /* add to a time to get that clock's */
    string_id settings; /* those that differ from the defaults, as NAME=VALUE lines */
    uint64_t lost_events, lost_stacks;
    bool captured_data; /* events hold bytes that the program read or wrote */
    bool partial;       /* the input was damaged, and this is what could be read */
};

struct model {
    struct model_run run;
    VEC(char *) strings;
    VEC(struct model_module) modules;
    VEC(struct model_frame) frames;
    VEC(struct model_stack) stacks;
    VEC(frame_id) stack_frames;
    VEC(struct model_process) processes; /* the root first, then by start; merged runs in turn */
    VEC(struct model_thread) threads;
    VEC(struct model_event) events;
    VEC(uint64_t) arg_values;
    VEC(struct model_counter) counters;
    VEC(struct model_heap_site) heap_sites;
    VEC(struct model_call_total) call_totals;
    VEC(struct model_zone) zones;
    VEC(struct model_capture) captures;
    const struct model_capture *narrowed; /* set by model_narrow_to_capture */
    VEC(struct model_blocked) blocked;
    VEC(struct model_note) notes;
    struct index string_index, module_index, frame_index, stack_index;
};

void model_init(struct model *model);
void model_free(struct model *model);

enum { MODEL_TEXT_BYTES = 64 * 1024 }; /* a longer string is cut, between characters */

/* These copy their input and return the id of an equal item if there is one. In a string, invalid
 * UTF-8 and NUL bytes become U+FFFD; the empty string, like NULL, is 0. So is an empty stack. */
string_id model_add_text(struct model *model, const char *text, size_t length);
string_id model_add_string(struct model *model, const char *text);
string_id model_add_format(struct model *model, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
module_id model_add_module(struct model *model, struct model_module module);
frame_id model_add_frame(struct model *model, struct model_frame frame);
stack_id model_add_stack(struct model *model, const frame_id *frames, size_t depth,
                         frame_id caller);

/* Appends an event, in any order. Its `arg_mask` and `first_arg` are set from `args`, which may
 * be NULL. */
void model_add_event(struct model *model, struct model_event event, const struct args *args);

/* Sorts the events by thread and start, with a parent before its children, and trims slices that
 * overlap without nesting. A reader calls it last. */
void model_sort_events(struct model *model);

/* Returns the tag's entry in `captures`, or NULL. */
struct model_capture *model_find_capture(const struct model *model, const char *tag);

/* Replaces the totals and the run's span by those of the captures with this tag, and drops the
 * blocked calls and counter values outside that span. Returns false if there is no such capture. */
bool model_narrow_to_capture(struct model *model, const char *tag);

/* Never NULL. The text stays where it is until model_free. */
static inline const char *model_string(const struct model *model, string_id id)
{
    return id ? model->strings.items[id] : "";
}

/* Returns whether the event has the arg, and its value if so. */
bool model_event_arg(const struct model *model, const struct model_event *event, enum arg arg,
                     uint64_t *value);

/* Returns the process's name on a timeline that gives it `shown_pid`. The caller frees it. */
char *model_process_label(const struct model *model, process_id id, int32_t shown_pid);

/* Writes "function (file:line)" with the file's base name, or just the function. */
void model_describe_frame(const struct model *model, frame_id frame, char *text, size_t capacity);
