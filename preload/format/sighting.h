/* How the watcher gets hold of a module's file, which its path may not lead to for long. The
 * library keeps no descriptor, and an ordinary user cannot reach a deleted file through its
 * mapping. Each step of both sides is here.
 *
 *     a process                           the watcher
 *     posts a sighting of a new module
 *     waits, if the file may vanish       opens the file, and answers; the oldest first
 *     goes on                             opens the symbols, and counts the module as opened
 *
 * A process that has waited in vain calls the watcher stalled, and none waits until its next
 * answer.
 */
#pragma once

#include "preload/format/shared.h"

enum sighting_flag {
    SIGHTING_AWAITED = 1, /* the process waits for the answer, so the module is still mapped */
    SIGHTING_LOADED = 2,  /* it was made inside dlopen */
};

/* Where a module was first met. It is posted before the module gets its number. */
struct recorded_sighting {
    ref next, process;
    uint64_t module;  /* its entry in the header */
    uint64_t address; /* of its first segment in that process */
    uint32_t flags;
    _Atomic uint32_t answered; /* a futex: the watcher has the file, or has given up */
    _Atomic int32_t kept_fd;   /* the watcher's descriptor plus 1, if it keeps one for good */
};

/* The head of their list. */
static inline ref sighting_newest(const struct recording_header *header)
{
    return header->last_sighting;
}

/* ---- The process's steps ---- */

/* Ring the bell once the module has its number. */
static inline void sighting_post(struct recording_header *header,
                                 struct recorded_sighting *sighting, ref where)
{
    recording_link(&header->last_sighting, &sighting->next, where);
}

static inline bool sighting_may_get_answer(const struct recording_header *header,
                                           const struct recorded_sighting *sighting)
{
    return !sighting->answered && !header->sightings_stalled &&
           recording_has_watcher(&header->mailbox);
}

/* The watcher calls this too, if it has no thread to answer with. */
static inline void sighting_call_stalled(struct recording_header *header)
{
    header->sightings_stalled = true;
}

/* How many of the header's modules the watcher has opened. */
static inline _Atomic uint32_t *sighting_opened_count(struct recording_header *header)
{
    return &header->mailbox.modules_opened;
}

/* ---- The watcher's steps ---- */

static inline bool sighting_process_waits(const struct recording_header *header,
                                          const struct recorded_sighting *sighting)
{
    return (sighting->flags & SIGHTING_AWAITED) && !sighting->answered &&
           recording_has_watcher(&header->mailbox);
}

/* Tells a command that takes a snapshot which of the watcher's descriptors has the file, or -1. */
static inline void sighting_lend(struct recorded_sighting *sighting, int fd)
{
    sighting->kept_fd = fd + 1;
}

static inline int sighting_lent_fd(const struct recording_header *header,
                                   const struct recorded_sighting *sighting)
{
    int32_t number = sighting->kept_fd;
    return number > 0 && recording_has_watcher(&header->mailbox) ? number - 1 : -1;
}

/* Returns the futex to advance, which gives the answer. */
static inline _Atomic uint32_t *sighting_answer_word(struct recording_header *header,
                                                     struct recorded_sighting *sighting)
{
    header->sightings_stalled = false;
    return &sighting->answered;
}
