/* What the parts of the recording's reader share. */
#pragma once

#include "export/convert/base/thrift.h"
#include "export/model/naming.h"
#include "export/model/path_walk.h"
#include "export/modules/code.h"
#include "export/recording/scans.h"
#include "preload/format/shared.h"

struct listed_row {
    const void *record; /* large enough for its kind */
    struct row head;    /* a copy, which a running program cannot change */
    uint32_t thread;    /* its slot's place in the process, from 1; 0 if it is shared */
};

/* What turns the time in a slot's call rows into its part of the budget. */
struct call_shares {
    /* The fractions that were spent asleep: of a row's `off_ns`, and of its brief calls. */
    double slept[BLOCKINGS], brief[BLOCKINGS];
    double running[BLOCKINGS];                /* of the rest */
    double awake_ns[BLOCKINGS], preempted_ns; /* that rest; time off the core that no row has */
    double disk_ns;
    bool is_busy;
};

/* What the reader knows about one of the model's processes, besides what the model holds. */
struct life {
    const struct recorded_process *record; /* NULL for a group, and if it was not traced */
    process_id successor;                  /* the image that replaced it */
    const struct recorded_process *origin; /* of what it replaced, or of its spawn; may be NULL */
    ref parents_path;                      /* in place of the path in that */
    thread_id main_thread;
    uint64_t latest_ns;    /* of anything that it did */
    uint32_t counter_base; /* add a counter's kind to get its place */
    bool has_tag[MAX_TAGS];
    bool foreign_ids, end_known, ran_program, lost_preload, lacks_runnable;
    bool was_reaped; /* by a wait call that we saw */
    uint64_t sampled_ns;
    uint32_t unseen_threads;    /* from before an attach, that made no call that we saw */
    uint64_t loading_ns;        /* from its start in the model to that in its record */
    struct call_shares *shares; /* by a row's `thread`; NULL without a budget */
    VEC(const struct slot *) slots;
    VEC(struct listed_row) rows; /* of this generation; each thread's are together */
};

struct holder {
    struct held_lock lock;
    const struct slot *slot;
    process_id process;
    int32_t tid;
    uint8_t facts; /* 0 until asked for */
};

struct reader {
    struct recording_file *file;
    const struct recording_header *header;
    struct code *code;
    const struct scans *scans;
    struct model *model;
    struct settings settings;
    uint32_t version;
    bool tree_ended, damaged;
    uint16_t generation;   /* only this one's rows count */
    uint8_t tag;           /* if not 0, only this one's */
    struct totals *totals; /* where they go: the run's, or the tag's */
    uint64_t discarded_before;
    bool has_pauses;                                             /* or a discard */
    VEC(struct stretch { uint64_t start_ns, end_ns; }) recorded; /* if so; the latest first */
    double timeline_share; /* only this much of it is read, up to its end */
    bool is_timeline_cut;

    struct clock_pair first_clock;
    double tick_ns;
    uint64_t records_left; /* what the file could hold: a scribbled list cannot make us read more */

    struct reader_call {
        string_id name;
        uint8_t category, action, traits;
    } calls[MAX_CALL_NAMES + 1];
    VEC(struct life) lives; /* by process id */
    int32_t invented_ids;
    uint64_t flows, oldest_event_ns;

    struct map names, stacks, places, objects, callers, processes, threads, seen;
    struct map tracks, user_counters, self_named;
    VEC(struct given_edge {
        uint64_t given_ns;
        thread_id thread;
        ref site; /* 0 for an end */
    })
    given_edges;
    struct map edge_makers; /* by track: the tid that gave its edges, or UINT32_MAX for several */
    VEC(struct place_frames {
        uint32_t first, count;
        bool shown, is_builtin, enters_runtime;
    })
    place_frames;
    frame_list frames, scratch;
    struct generated *generated; /* NULL until it is needed */
    VEC(void *) copies;
    VEC(struct holder) holders;
    VEC(struct reader_lock {
        string_id name; /* its symbol with any offset, or else its address */
        struct model_variable variable;
    })
    locks; /* `objects` has their places */
    struct map tid_owners, futex_verdicts;
    struct map critical_threads; /* as in struct worker */
    struct map reaped;           /* processes, by the record of their exit */
    VEC(struct stalled_turn) stalled_turns;
    VEC(struct unfinished_call {
        struct event event;
        ref holder_context;
        bool is_shared_lock;
    })
    unfinished; /* of the process being read */
};

#define LARGEST_SANE (1ull << 60)

static inline uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* ---- reader.c ---- */

/* Follows a list of a thread's rows. `previous` starts as UINT32_MAX. */
const void *reader_next_row(struct reader *reader, ref where, ref *previous, size_t bytes);

/* Follows a ref that should lead to a record. A bad one counts as damage. */
const void *reader_record(struct reader *reader, ref where, size_t bytes);
/* The same, for a record that only one ref leads to. */
const void *reader_record_once(struct reader *reader, ref where, size_t bytes);
uint64_t reader_time(const struct reader *reader, uint64_t ticks);
uint64_t reader_duration(const struct reader *reader, uint64_t ticks);
string_id reader_name(struct reader *reader, ref name);
struct recorded_site reader_site(struct reader *reader, ref where);
/* Of a name in a fixed field. */
string_id reader_field(struct reader *reader, const char *field, size_t bytes);
const struct reader_call *reader_call(struct reader *reader, uint16_t number);
/* For a pid or tid that is unknown in, or belongs to another in, the root's namespace. */
int32_t reader_invent_id(struct reader *reader);
/* A track that is no thread. */
thread_id reader_track(struct reader *reader, process_id process, uint64_t number);
/* A name that the program gave wins over the kernel's. */
void reader_name_thread(struct reader *reader, thread_id thread, string_id kernel_name,
                        ref given_name);
thread_id reader_thread(struct reader *reader, process_id process, int32_t tid, uint64_t time_ns);
void reader_add_point(struct reader *reader, process_id process, enum counter_kind kind,
                      uint64_t time_ns, double value);
void reader_add_instant(struct reader *reader, thread_id thread, enum category category,
                        const char *name, uint64_t time_ns, const struct args *args);
/* Each message is kept once. `process` may be 0. Unless it is about symbols, the timeline gets a
 * mark. */
__attribute__((format(printf, 4, 5))) void reader_note(struct reader *reader, enum note_kind kind,
                                                       process_id process, const char *format, ...);

static inline bool reader_records(const struct reader *reader, enum category category)
{
    return reader->settings.categories >> category & 1;
}

/* ---- read_rows.c ---- */

void reader_list_row(struct reader *reader, process_id process, struct listed_row row);
/* For one slot of a recording of that version. */
void version_1_list_rows(struct reader *reader, process_id process, const void *slot,
                         uint32_t thread);

/* Whether a row belongs to the totals being read. */
static inline bool reader_wants(const struct reader *reader, struct row head, enum row_kind kind)
{
    return head.kind == kind && (!reader->tag || head.tag == reader->tag);
}

#define READER_EACH_ROW(listed, reader, process, kind)      \
    VEC_EACH (listed, &(reader)->lives.items[process].rows) \
        if (reader_wants(reader, (listed)->head, kind))

/* ---- read_stacks.c ---- */

/* Returns 0 for no stack. */
stack_id reader_stack(struct reader *reader, process_id process, ref stack);
/* Never 0. */
stack_id reader_stack_or_marker(struct reader *reader, process_id process, ref stack);
string_id reader_caller(struct reader *reader, stack_id stack);

/* ---- read_objects.c ---- */

/* Of a lock, or of another object that threads wait at. All zeros for place 0. */
struct reader_lock reader_lock(struct reader *reader, uint64_t place);
module_id reader_module(struct reader *reader, const struct code_module *module);
/* For a row of I/O. */
enum file_kind reader_file_kind(struct reader *reader, const struct call_row *row);

/* ---- The steps, in the order in which they run ---- */

void read_share_room(struct reader *reader, uint64_t room_bytes, uint64_t most_timeline_bytes,
                     enum thrift thrift);
void read_processes(struct reader *reader);
void read_slots(struct reader *reader);
void read_ring(struct reader *reader);
void read_samples(struct reader *reader);
void read_given_slices(struct reader *reader);
void read_ends(struct reader *reader);
void read_rows(struct reader *reader);
void read_paths(struct reader *reader);
void read_pending(struct reader *reader, process_id process);
void read_hangs(struct reader *reader);
void read_times(struct reader *reader, process_id process);
/* After its counters, its scan and its times. */
void read_attach(struct reader *reader, process_id id);
/* All of a process's or a group's totals, for the run or for the tag being read. */
void read_totals(struct reader *reader, process_id process, struct model_heap *heap);
void read_heap(struct reader *reader, process_id process, struct model_heap *heap);
/* Keeps a heap site's history, in a process whose frees may be missed, only if a scan bears it out.
 */
void reader_doubt_histories(struct reader *reader, process_id id, size_t first_site);
void read_zone_totals(struct reader *reader, process_id process);
void read_call_totals(struct reader *reader, process_id process);
void read_descriptors(struct reader *reader, process_id process);
void read_call_times(struct reader *reader, process_id process);
void read_cpu_totals(struct reader *reader, process_id process);
void read_stalls(struct reader *reader, process_id process);
void read_spins(struct reader *reader, process_id process);
void read_unreaped(struct reader *reader);
void read_counters(struct reader *reader, process_id process);
void read_scan(struct reader *reader, process_id process);
void tidy_counters(struct model *model); /* last: counters change places */
void read_captures(struct reader *reader);
void read_room_notes(struct reader *reader);
void read_notes(struct reader *reader);
void read_time_notes(struct reader *reader);
void read_script_notes(struct reader *reader);
void read_unseen_scripts(struct reader *reader);

/* Adds an event of the ring, or one that never ended. `data` follows it, or is NULL. */
void read_event(struct reader *reader, process_id process, const struct event *event,
                bool unfinished, const void *data);
/* The same, for the kinds that come from libtrace.h. */
void read_user_event(struct reader *reader, process_id process, const struct event *event,
                     bool unfinished);
