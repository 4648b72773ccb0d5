/* The calls on a timeline, by thread and time, each with whoever ended it. */
#pragma once

#include "export/model/model.h"

struct span_of_time {
    uint64_t start_ns, end_ns;
};

/* One that is nested in another is left out, and gives that one its waker. */
struct indexed_call {
    uint64_t start_ns, end_ns;
    uint64_t woken_ns;
    thread_id thread;
    string_id name;
    stack_id stack;
    int32_t waker;              /* a tid, or 0 */
    bool is_lock;               /* then the waker is its holder */
    bool needs_waker, is_reply; /* the second wrote to a socket */
};

struct wait_index {
    const struct model *model;
    VEC(struct indexed_call) calls;
    uint64_t whole_ns;          /* from this time on, it lacks no call that took any time */
    struct map creators;        /* by thread, the thread that started it or its process */
    struct map latest_threads;  /* by tid */
    thread_id *earlier_threads; /* by thread, the one that had its tid before */
};

/* Takes in the calls that touch any of these spans, which it changes: of more than `most`, only the
 * longer ones. The model's events must be sorted. */
void wait_index_build(struct wait_index *index, const struct model *model,
                      struct span_of_time *spans, size_t count, size_t most);
void wait_index_free(struct wait_index *index);

/* The thread's last call that began before this time, or NULL. */
const struct indexed_call *wait_index_call_before(const struct wait_index *index, thread_id thread,
                                                  uint64_t time_ns);

/* The thread that had this tid at that time, or 0. */
thread_id wait_index_thread(const struct wait_index *index, int32_t tid, uint64_t time_ns);
