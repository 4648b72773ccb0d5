#include "preload/life/scan_request.h"

#include <stdio.h>
#include <sys/resource.h>

#include "preload/allocators/own_memory.h"
#include "preload/base/real.h"
#include "preload/blocks/bounds.h"
#include "preload/format/private_tables.h"
#include "preload/format/scan_cost.h"
#include "preload/format/scan_handshake.h"
#include "preload/process/ptracer.h"
#include "preload/process/root.h"
#include "preload/process/tracer.h"
#include "preload/recording/clock.h"
#include "preload/thread/thread.h"
#include "unwind/leave.h"

/* Weak, since musl has none. */
extern void *_IO_list_all __attribute__((weak));
void _IO_list_lock(void), _IO_list_unlock(void);

static const struct scan_guide guide = {
    .version = PRIVATE_TABLES_VERSION,
    .blocks = &tracer.blocks,
    .shadow = &tracer.shadow,
    .descriptors = &tracer.descriptors,
    .mappings = &tracer.mappings,
    .bounds = &bounds_table,
    .own_mappings = private_wiped,
    .streams = &_IO_list_all,
    .threads = &tracer.threads,
    .next_thread = offsetof(struct thread, next),
    .thread_handle = offsetof(struct thread, handle),
    .thread_argument = offsetof(struct thread, argument),
    .thread_signal_stack = offsetof(struct thread, signal_stack),
    .thread_stopped_at = offsetof(struct thread, stopped_at),
    .thread_own_stack = offsetof(struct thread, sampler.stack.own),
    .thread_tid = offsetof(struct thread, tid),
    .allocators_locals = &own_memory_locals};

/* libc uses that field only for the buffers that it allocated itself. */
void scan_request_keep_buffers(void)
{
    enum { IS_PROGRAMS_BUFFER = 1 };
    LIBC(_IO_list_lock)();
    for (FILE *stream = _IO_list_all; stream; stream = stream->_chain)
        if (stream->_flags & IS_PROGRAMS_BUFFER && stream->_IO_buf_base != stream->_shortbuf)
            stream->_freeres_buf = stream->_IO_buf_base;
    LIBC(_IO_list_unlock)();
}

void scan_request_show_tables(void)
{
    tracer.process->scan_guide = (uintptr_t)&guide;
}

/* Blocks that were never touched cost nothing. */
static bool may_fit_in(uint64_t allowed_ns)
{
    int64_t heap_bytes = tracer.process->heap_bytes;
    struct rusage usage;
    return scan_least_ns(heap_bytes > 0 ? heap_bytes : 0) <= allowed_ns ||
           (scan_least_ns(0) <= allowed_ns && SYS(getrusage, RUSAGE_SELF, &usage) == 0 &&
            scan_least_ns(usage.ru_maxrss * 1024ull) <= allowed_ns);
}

bool scan_request_is_due(void)
{
    return !image.is_attached && !scan_obstacle(recording.header, tracer.process) &&
           may_fit_in(scan_allowed_ns(recording.header, tracer.process, clock_ticks()));
}

/* Once one process has waited for a stuck watcher in vain, the others need not. */
static bool watcher_is_stuck(void)
{
    const struct recorded_process *latest =
        recording_find(recording.header->last_scan_request, sizeof *latest);
    return latest && scan_handshake_state(latest) == SCAN_NOBODY_TO_ASK;
}

void scan_request_forgo(void)
{
    scan_handshake_give_up(tracer.process, SCAN_CANNOT_HOLD_STILL);
}

bool scan_request_await(void)
{
    return root_wait_for_watcher(scan_handshake_release_word(tracer.process));
}

bool scan_request_make(const void *called)
{
    struct recording_header *header = recording.header;
    struct recorded_process *process = tracer.process;
    scan_handshake_give_up(process, SCAN_NOBODY_TO_ASK);
    if (!root_ensure_watcher() || (!tracer_is_root() && watcher_is_stuck()))
        return true;
    ptracer_name_watcher();
    /* The frames of the exit itself have gaps, with old pointers in them that would hide leaks. */
    struct unwind_frame frame;
    _Static_assert(sizeof frame == sizeof(struct exit_frame), "the scan reads it as that");
    unwind_leave((uintptr_t)called, &frame);
    scan_handshake_ask(header, process, tracer.process_ref, (uintptr_t)&frame);
    recording_ring_bell();
    if (scan_request_await())
        return true;
    scan_handshake_give_up(process, SCAN_NOBODY_TO_ASK);
    return false;
}
