/* The parts of a thread's state that tell where its time went. Each belongs to the module of its
 * name in preload/calls. */
#pragma once

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "preload/format/records.h"

struct budget {
    struct thread_time *time; /* NULL if there was no room, and in a state for handlers */
    uint64_t created;         /* by its creator, or 0 */
    /* At the latest reading. */
    uint64_t wall_ns, running_ns;
    long sleeps, preemptions;
    int64_t outer_off_ns; /* read already, but due to a call that has yet to end */
};

struct signal_stack {
    stack_t own;           /* it passes to the next thread with the rest of the state */
    size_t bytes_in_force; /* of ours or the program's; 0 if the thread has none */
};

/* A thread's clocks: the exact one, its ticks, and those of them outside the kernel. */
struct cpu_clocks {
    uint64_t running_ns, ticks_ns, user_ticks_ns;
};

struct sample_weights {
    struct cpu_clocks start, latest; /* at the timer's start, and at the latest sample */
    long sleeps;                     /* the kernel's count at that sample; -1 before the first */
    uint64_t given_ns;               /* what all of its samples stand for */
};

struct sampler {
    _Atomic bool has_timer;
    int timer;
    uintptr_t thread_pointer;
    struct signal_stack stack;
    struct sample_weights weights;
    ref latest_stack;
};

struct spinner {
    union {
        bool by_action[ACTION_MAP];
        uint64_t any;
    } succeeded;     /* since its latest call that achieved nothing */
    uint32_t streak; /* of such calls */
    enum __attribute__((packed)) setback {
        FOUND_NOTHING,
        GOT_EVENTS,
        LOST_INPUT,
        WAS_REFUSED,
    } latest; /* of those calls */
    struct spin_batch {
        uint64_t objects; /* a bit for each; some share one */
        ref stack;
        uint16_t call;
        uint8_t error;
        bool has_failure, is_prompted;
    } batch;
    /* When the batch began, unless it is a streak's first. */
    uint64_t batch_start, running_ns;
    long sleeps;
    ref stack; /* of the spin */
    uint32_t scope;
    struct spin spin;
};

struct loop {
    ref stack, row;
    uint32_t scope;
    uint64_t left; /* when the turn began, or 0 if the thread is in the poll or has no loop */
    /* The thread's counters then; the first as of `running_read`, a little earlier. */
    uint64_t running_ns, running_read, off_ns, runnable_ns;
    uint64_t mark_ns, unmarked_ns;
    uint32_t mark_count;
    ref outlier; /* for the next mark */
    struct stall_mark marks[STALL_MARKS];
};
