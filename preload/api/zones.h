/* The calls of libtrace.h that put things on the timeline. */
#pragma once

#include "preload/libtrace.h"
#include "preload/thread/thread.h"

unsigned zones_begin(struct libtrace_site_ *site, const char *name, unsigned flags, int64_t value);
void zones_end(unsigned scope);
void zones_instant(struct libtrace_site_ *site, const char *name, unsigned flags, int64_t instance);
uint64_t zones_thread_flops(void);

/* For a new thread, which is in no zone. */
static inline void zones_start_thread(struct thread *thread)
{
    thread->flops = thread->zone_depth = thread->depth_at_jump = 0;
    if (thread->zones)
        thread->zones->count = 0;
}
