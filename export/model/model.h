/* The one model of a run. Readers build it; writers and reports only read it.
 *
 * Strings, modules, frames, stacks, processes and threads are numbered from 1, and item 0 of each
 * array is a zeroed "none". Every id in a finished model is in range. Times are CLOCK_BOOTTIME
 * nanoseconds, with the user's offset already added. */
#pragma once

#include "export/base/units.h"
#include "export/model/scan.h"
#include "export/model/time.h"
#include "export/model/totals.h"

/* ---- Code ---- */

struct model_module {
    string_id path;
    string_id build_id; /* lower-case hex */
    bool is_library;    /* or a plug-in: no executable */
};

enum frame_flag {
    FRAME_INLINED = 1,
    FRAME_RUNTIME = 2, /* in libc or a language's runtime, or from a system header */
    FRAME_UNNAMED = 4, /* no symbol: `function` is "module+0xOFFSET" */
    FRAME_MARKER = 8,  /* no code: "[truncated]", "[other]" or "[no stack]" */
    FRAME_INTERPRETED = 16,
    FRAME_ENGINE = 128,    /* with FRAME_RUNTIME: V8 or a JVM, at work for a script */
    FRAME_INSTALLED = 256, /* under a script: of its interpreter, or of an installed package */
};

/* The root of a stack whose outer frames could not be found. */
#define INCOMPLETE_MARKER "[incomplete]"

/* One function at one call site. The inline levels of an address share its module and offset. */
struct model_frame {
    uint64_t offset;  /* the return address, less the module's load bias */
    module_id module; /* 0 for markers, and for generated and interpreted code */
    string_id function, file;
    uint32_t line;
    uint16_t inline_depth; /* 0 for the physical function */
    uint16_t flags;
    string_id
        whole_function; /* if it is unnamed, "module+0xOFFSET" of its function's start; or 0 */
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

extern const char *const process_end_names[];

enum { FIRST_INVENTED_PID = 1 << 30 }; /* and tid: far above the kernel's */

/* One program image: an exec starts a new process with the same pid.
 *
 * A group is no process, but owns the totals of those of one program that have none of their own.
 * It has pid 0, no parent, no threads and no counters. */
struct model_process {
    int32_t pid;          /* as the root's namespace sees it, or its own where that is unknown */
    int32_t timeline_pid; /* `pid`, or an invented one; no two processes alive at once share it */
    process_id parent;    /* an earlier one: which forked or spawned it, or what exec replaced */
    string_id name, command_line;
    string_id command_end; /* the last bytes of a command line that was cut, or 0 */
    string_id title;       /* the command line as it last rewrote it, or 0 */
    string_id program;     /* its executable's base name, which it cannot change; may be 0 */
    int32_t rank;          /* -1 for none */
    string_id host;
    uint64_t start_ns, end_ns;
    enum process_end end;
    int32_t end_code;
    bool traced; /* false for a child that never joined the recording */
    uint64_t peak_rss_bytes, cpu_ns;
    struct model_heap heap;
    uint64_t peak_mapped_bytes; /* the most at once, or 0 if unknown; a group has the sum */
    struct model_scan scan;
    struct {
        bool is_partial;            /* it was recorded by `libtrace attach` */
        bool was_scanned;           /* as that began */
        uint64_t unreachable_bytes; /* what that scan found */
        uint64_t gained_bytes;   /* by all its memory, of which we have seen only the newer part */
        uint32_t unseen_threads; /* that made no call since */
    } attach;
    struct model_time time, busy_time; /* of all its threads, and of those that did its work */
    uint32_t busy_threads;
    uint64_t work_ns;     /* as in struct worker */
    uint64_t page_faults; /* after its loading */
    bool is_group;
    struct {
        uint32_t count, execs;        /* those that ended in an exec are in both */
        uint64_t duration_ns;         /* of all their lives */
        uint32_t unscanned, left_out; /* as model_lacks_scan and scan_outcome_is_left_out say */
        uint8_t why_unscanned;        /* the outcome of one: of one that was left out, if any was */
    } members;                        /* the processes that were folded into a group, if any */
};

/* Whether it ended, or still runs, without a scan. After an exec, the next program stands for it.
 */
static inline bool model_lacks_scan(const struct model_process *process)
{
    return process->scan.outcome != SCAN_DONE && process->end != END_EXEC && process->traced &&
           !process->is_group;
}

/* Bounds a sum of the peaks of a process's mappings, which need not have come at once. */
static inline uint64_t model_mapped_peak(const struct model_process *process, uint64_t sum_bytes)
{
    uint64_t most_bytes = process->peak_mapped_bytes;
    return most_bytes && most_bytes < sum_bytes ? most_bytes : sum_bytes;
}

struct model_thread {
    process_id process;
    int32_t tid; /* on the timeline; the main thread's is its process's timeline_pid */
    string_id name;
    uint64_t start_ns;
    bool is_track;          /* no thread, but a named track of its process; its tid is invented */
    struct model_time time; /* in a process with very many, also that of some earlier threads */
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
    ARG_CATEGORY,  /* no arg in a trace: the category that the program gave, in place of `user` */
    ARG_WOKEN_BY,  /* a tid */
    ARG_WAKING_NS, /* from that until the end of the call */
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

/* Some events in little memory; see event_batch.h. */
struct event_batch {
    uint8_t *bytes;
    size_t size;
};

/* A thread was found computing on this stack. */
struct model_sample {
    thread_id thread;
    stack_id stack;
    uint64_t time_ns;
    uint32_t ns; /* that it stands for */
};

/* Traces store these numbers: only append. */
enum counter_kind {
    COUNTER_OTHER, /* one of the program's own, or a rate from its zones */
    COUNTER_HEAP,
    COUNTER_RSS,
    COUNTER_MAPPED,
    COUNTER_FILES,
    COUNTER_CPU,
    COUNTER_KINDS,
};

extern const struct counter_spec {
    const char *name;
    enum unit unit;
    const char *description;
} counter_specs[COUNTER_KINDS];

struct model_point {
    uint64_t time_ns;
    double value;
};

struct model_counter {
    process_id process;
    string_id name;
    enum unit unit;
    thread_id thread;               /* 0 unless it belongs to one thread of the process */
    VEC(struct model_point) points; /* in time order */
    enum counter_kind kind;
};

/* ---- The whole run ---- */

/* The totals again, for only what happened during the captures with one tag. */
struct model_capture {
    string_id tag;
    uint64_t start_ns, end_ns; /* of the first and of the last of them */
    struct totals totals;
};

/* Traces store these numbers. Those of the first release have none. */
enum blocked_fact {
    HOLDER_LIVES = 1,
    HOLDER_ENDED = 2,
    HOLDER_CALL_IS_NEW = 4,     /* it has not made its latest call under an earlier hold */
    HOLDER_WENT_BACK = 8,       /* and that call was made before this hold too */
    BLOCKED_IN_STANDSTILL = 16, /* nothing is left that could end any wait in its process */
    /* It is in a circle of processes, and the holder is the next one's thread. That one: */
    BLOCKED_ON_WRITER = 32, /* holds the writing end of its pipe */
    BLOCKED_ON_READER = 64, /* holds the reading end */
    BLOCKED_ON_CHILD = 128, /* is its child */
    BLOCKED_ON_PROCESS = BLOCKED_ON_WRITER | BLOCKED_ON_READER | BLOCKED_ON_CHILD,
};

/* A call that had not returned when its process ended, or when the trace was taken. A lock with
 * several holders gives one row for each. The holder of a join is the thread being joined, and that
 * of an initialization the thread that runs it. */
struct model_blocked {
    thread_id thread, holder;
    string_id name, object;
    stack_id stack, holder_stack;
    uint64_t start_ns;
    uint8_t category;
    uint8_t traits;                 /* of enum call_trait */
    uint8_t facts;                  /* of enum blocked_fact */
    struct model_variable variable; /* of the object */
};

/* Traces store these numbers: only append. */
enum segment_kind {
    SEGMENT_COMPUTING,
    SEGMENT_CALL,
    SEGMENT_ASLEEP,      /* in a call */
    SEGMENT_UNEXPLAINED, /* the same, until somebody who is not known woke it */
    SEGMENT_WAKING,      /* it had been woken, but did not run, or had not looked yet */
    SEGMENT_UNKNOWN,     /* its process was not traced, or the timeline has lost that */
};

enum path_goal { LEADS_TO_END, LEADS_TO_ROOTS_END, LEADS_TO_STALL };

/* A stretch of a critical path, in which one thread did one thing. The segments of a path are
 * together, in the order of time. See path.h. */
struct model_segment {
    process_id owner; /* whose end, or whose stall, the path leads to */
    uint8_t leads_to;
    uint64_t since_ns; /* the start of the whole path, which tells two stalls apart */
    process_id process;
    thread_id thread; /* 0 if its process is a group */
    uint64_t start_ns, end_ns;
    uint8_t kind;
    string_id call;
    stack_id stack; /* of the call; for computing, any of the thread's, or 0 */
};

/* Something that the tracer could not see, or a limit that it met, as one sentence. */
struct model_note {
    enum note_kind { NOTE_UNSEEN, NOTE_LIMIT, NOTE_SYMBOLS, NOTE_DAMAGE } kind;
    process_id process; /* may be 0 */
    string_id message;
};

struct model_run {
    uint64_t start_ns, end_ns;
    uint64_t skipped_ns; /* in a narrowed model, from the run's true start to `start_ns` */
    uint64_t heap_from_ns,
        heap_to_ns; /* in a range: the points of history that it was measured by */
    int64_t realtime_offset_ns, monotonic_offset_ns; /* add to a time to get that clock's */
    string_id settings; /* those that differ from the defaults, as NAME=VALUE lines */
    uint64_t lost_events, lost_stacks, lost_samples;
    bool has_samples;               /* it was run with --cpu */
    bool attached;                  /* it starts where `libtrace attach` began */
    bool has_wakers;                /* its waits tell who ended them */
    bool captured_data;             /* events hold bytes that the program read or wrote */
    bool partial;                   /* the input was damaged, and this is what could be read */
    uint64_t sample_interval_bytes; /* what one sampled block stands for */
};

/* How long after the run's true start a time is. */
static inline uint64_t run_age_ns(const struct model_run *run, uint64_t time_ns)
{
    uint64_t start_ns = run->start_ns - run->skipped_ns;
    return time_ns > start_ns ? time_ns - start_ns : 0;
}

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
    /* Set it to have a long timeline moved from those two to `batches`, which only timeline.h
     * reads. */
    bool packs_events;
    VEC(struct event_batch) batches;
    VEC(struct model_counter) counters;
    VEC(struct model_sample) samples; /* in no order */
    struct totals totals;
    VEC(struct model_capture) captures;
    const struct model_capture *narrowed; /* set by model_narrow_to_capture */
    VEC(struct model_blocked) blocked;
    VEC(struct model_segment) segments;
    VEC(struct model_note) notes;
    struct index string_index, module_index, frame_index, stack_index;
    struct map groups; /* by name and rank */
    struct map noted;  /* the messages that model_add_note has had */
};

/* The tables that tables.c describes. */
enum {
    MODEL_PROCESSES,
    MODEL_THREADS,
    MODEL_MODULES,
    MODEL_FRAMES,
    MODEL_NOTES, /* from here on, rows have no ids, and there is no row for "none" */
    MODEL_CAPTURES,
    MODEL_BLOCKED,
    MODEL_COUNTERS,
    MODEL_SAMPLES,
    MODEL_SEGMENTS,
    MODEL_TABLES,
};

extern const struct model_table model_tables[MODEL_TABLES];
extern const struct field run_fields[], process_fields[];

/* Each set of totals is a part: 0 is the whole run's, and the captures' follow. */
static inline size_t model_parts(const struct model *model)
{
    return 1 + model->captures.count;
}

static inline struct totals *model_part(const struct model *model, size_t part)
{
    return part ? &model->captures.items[part - 1].totals : (struct totals *)&model->totals;
}

void model_init(struct model *model);
void model_free(struct model *model);
/* Moves the frames and stacks to `old`, which needs model_free, so that they can be built anew. */
void model_take_stacks(struct model *model, struct model *old);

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

/* Each message is kept once. `process` may be 0. */
void model_add_note(struct model *model, enum note_kind kind, process_id process,
                    string_id message);

/* Adds a process, or a group, to a sum of them, which counts its members. */
void model_process_add(struct model_process *sum, const struct model_process *process);

/* Returns the group for the program and rank of `member`, which stays as it is. A new group is
 * appended to `processes`, which moves them. Past MAX_GROUPS, programs share the one "[other]". */
enum { MAX_GROUPS = 1000 };
process_id model_program_group(struct model *model, process_id member);

/* Moves the totals of each process that is not `kept` to its group, and removes it with its
 * threads, events, counters and blocked calls. Its children pass to the nearest ancestor that is
 * kept. Process and thread ids change. */
void model_fold(struct model *model, const bool *kept);

/* Appends an event, in any order. Its `arg_mask` and `first_arg` are set from `args`, which may
 * be NULL. */
void model_add_event(struct model *model, struct model_event event, const struct args *args);

/* Sorts the events by thread and start, with a parent before its children, and trims slices that
 * overlap without nesting. A reader calls it last. */
void model_sort_events(struct model *model);

/* Gives each event of a sorted model the thread that `threads` has for its own, or drops it for 0.
 * The threads must keep their order. */
void model_renumber_event_threads(struct model *model, const thread_id *threads);

/* Returns the tag's entry in `captures`, or NULL. */
struct model_capture *model_find_capture(const struct model *model, const char *tag);

/* Replaces the run's totals and span by those of a part of it, and drops the blocked calls and
 * counter values outside that span. */
void model_narrow(struct model *model, const struct totals *totals, uint64_t start_ns,
                  uint64_t end_ns);
/* The same for the captures with this tag. Returns false if there is none. */
bool model_narrow_to_capture(struct model *model, const char *tag);

/* Never NULL. The text stays where it is until model_free. */
static inline const char *model_string(const struct model *model, string_id id)
{
    return id ? model->strings.items[id] : "";
}

/* Returns whether the event has the arg, and its value if so. */
bool model_event_arg(const struct model *model, const struct model_event *event, enum arg arg,
                     uint64_t *value);

/* What a person knows a process by: its title if it has one. */
static inline const char *model_process_name(const struct model *model,
                                             const struct model_process *process)
{
    return model_string(model, process->title ? process->title : process->name);
}

/* What the processes of one program have in common. */
static inline string_id model_program_name(const struct model_process *process)
{
    return process->program ? process->program : process->name;
}

/* Whether the walk that took it did not reach the outermost frame. */
bool model_stack_is_incomplete(const struct model *model, stack_id id);

/* Returns the process's name on a timeline that gives it `shown_pid`. The caller frees it. */
char *model_process_label(const struct model *model, process_id id, int32_t shown_pid);

/* Writes "function (file:line)" with the file's base name, or just the function. */
void model_describe_frame(const struct model *model, frame_id frame, char *text, size_t capacity);
