#include "preload/life/scan_request.h"

#include <stdio.h>
#include <sys/prctl.h>

#include "preload/base/patience.h"
#include "preload/base/real.h"
#include "preload/format/private_tables.h"
#include "preload/format/scan_cost.h"
#include "preload/format/scan_handshake.h"
#include "preload/process/root.h"
#include "preload/process/tracer.h"
#include "preload/recording/clock.h"
#include "preload/thread/thread.h"
#include "unwind/leave.h"

/* Weak, since musl has none. */
extern void *_IO_list_all __attribute__((weak));
extern const char _IO_2_1_stdin_[] __attribute__((weak)), _IO_2_1_stdout_[] __attribute__((weak)),
    _IO_2_1_stderr_[] __attribute__((weak));

static const struct scan_guide guide = {.version = PRIVATE_TABLES_VERSION,
                                        .blocks = &tracer.blocks,
                                        .shadow = &tracer.shadow,
                                        .descriptors = &tracer.descriptors,
                                        .mappings = &tracer.mappings,
                                        .streams = &_IO_list_all,
                                        .threads = &tracer.threads,
                                        .next_thread = offsetof(struct thread, next),
                                        .thread_argument = offsetof(struct thread, argument)};

/* A root, like any variable that is not in our private memory. */
static void *volatile standard_buffers[3];

void scan_request_keep_buffers(void)
{
    const void *const streams[] = {_IO_2_1_stdin_, _IO_2_1_stdout_, _IO_2_1_stderr_};
    for (size_t i = 0; i < sizeof standard_buffers / sizeof *standard_buffers; i++)
        standard_buffers[i] = streams[i] ? ((const FILE *)streams[i])->_IO_buf_base : NULL;
}

void scan_request_show_tables(void)
{
    const struct link_map *allocator = NULL;
    real_find("malloc", NULL, &allocator);
    if (allocator != real_glibc())
        tracer_set_flag(OTHER_ALLOCATOR);
    tracer.process->scan_guide = (uintptr_t)&guide;
}

static uint64_t allowed_ns(void)
{
    return scan_allowed_ns(recording.header, tracer.process, tracer_is_root(), clock_ticks());
}

bool scan_request_is_due(void)
{
    const struct recorded_process *process = tracer.process;
    int64_t heap_bytes = process->heap_bytes;
    return !scan_obstacle(recording.header, process) &&
           scan_cost_ns(heap_bytes > 0 ? heap_bytes : 0) <= allowed_ns();
}

/* A watcher that is busy with something else must not cost a process more than it was allowed. */
static bool withdraws(struct recorded_process *process)
{
    uint64_t allowed = allowed_ns();
    if (allowed == UINT64_MAX || tracer_is_root())
        return false;
    struct patience patience = {(int64_t)allowed};
    while (scan_handshake_state(process) == SCAN_ASKED &&
           patience_wait(&patience, scan_handshake_release_word(process), 0, 1))
        continue;
    return scan_handshake_withdraw(process);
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
    if (!root_ensure_watcher())
        return true;
    /* Under Yama only an ancestor, or the one process named here, may read our memory. A crash
     * handler may have named another, but that is over now. */
    if (process->pid_namespace == header->root_pid_namespace)
        SYS(prctl, PR_SET_PTRACER, header->mailbox.watcher_pid);
    /* The frames of the exit itself have gaps, with old pointers in them that would hide leaks. */
    struct unwind_frame frame;
    _Static_assert(sizeof frame == sizeof(struct exit_frame), "the scan reads it as that");
    unwind_leave((uintptr_t)called, &frame);
    scan_handshake_ask(header, process, tracer.process_ref, (uintptr_t)&frame);
    recording_ring_bell();
    if (withdraws(process) || scan_request_await())
        return true;
    scan_handshake_give_up(process, SCAN_NOBODY_TO_ASK);
    return false;
}
