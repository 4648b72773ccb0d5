/* How an exiting process has the watcher scan it. Each step of both sides is here.
 *
 *     the process                      the watcher
 *     asks, and holds still
 *                                      collects the requests
 *                                      takes this one, or declines it
 *                                      reads the process's memory
 *                                      releases it
 *     goes on to its end               finishes the scan
 *
 * A process that cannot ask, or waits in vain, leaves the reason in its state. */
#pragma once

#include "preload/format/shared.h"

/* Recordings store these numbers. */
enum scan_state {
    SCAN_NOT_ASKED, /* or declined */
    SCAN_ASKED,
    SCAN_TAKEN,
    SCAN_NOBODY_TO_ASK,
    SCAN_CANNOT_HOLD_STILL,
};

static inline enum scan_state scan_handshake_state(const struct recorded_process *process)
{
    return process->scan_state;
}

/* The futex that a process waits on until it is released. */
static inline _Atomic uint32_t *scan_handshake_release_word(struct recorded_process *process)
{
    return &process->scan_released;
}

static inline bool scan_handshake_was_released(const struct recorded_process *process)
{
    return process->scan_released;
}

/* ---- The process's steps ---- */

/* `exit_frame` is the address of a struct exit_frame, which must last. Ring the bell next. */
static inline void scan_handshake_ask(struct recording_header *header,
                                      struct recorded_process *process, ref where,
                                      uint64_t exit_frame)
{
    process->exit_frame = exit_frame;
    process->scan_state = SCAN_ASKED;
    recording_link(&header->last_scan_request, &process->next_scan_request, where);
}

static inline void scan_handshake_give_up(struct recorded_process *process, enum scan_state reason)
{
    process->scan_state = reason;
}

/* ---- The watcher's steps ---- */

/* Returns the newest of the requests, which are now the caller's; or 0. */
static inline ref scan_handshake_collect(struct recording_header *header)
{
    return header->last_scan_request ? atomic_exchange(&header->last_scan_request, 0) : 0;
}

/* Returns the request before this one. It cuts the link, so that a scribbled list ends. */
static inline ref scan_handshake_collect_next(struct recorded_process *process)
{
    ref next = process->next_scan_request;
    process->next_scan_request = 0;
    return next;
}

/* Whether a process that was taken has neither given up nor been released. */
static inline bool scan_handshake_holds(const struct recorded_process *process)
{
    return process->scan_state == SCAN_TAKEN && !process->scan_released;
}

/* Returns false if the process waits no more. A watcher that was killed may have taken it before.
 */
static inline bool scan_handshake_take(struct recorded_process *process)
{
    uint32_t asked = SCAN_ASKED;
    return atomic_compare_exchange_strong(&process->scan_state, &asked, SCAN_TAKEN) ||
           scan_handshake_holds(process);
}

/* In place of taking it. Release the process next. */
static inline void scan_handshake_decline(struct recorded_process *process)
{
    uint32_t asked = SCAN_ASKED;
    atomic_compare_exchange_strong(&process->scan_state, &asked, SCAN_NOT_ASKED);
}
