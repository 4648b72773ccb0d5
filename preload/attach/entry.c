/* The library's side of `libtrace attach`. format/attaching.h has the steps. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "preload/allocators/other_allocator.h"
#include "preload/attach/fresh_start.h"
#include "preload/attach/rebinding.h"
#include "preload/base/real.h"
#include "preload/calls/sampler.h"
#include "preload/hooks/exit.h"
#include "preload/hooks/streams.h"
#include "preload/life/scan_request.h"
#include "preload/process/identity.h"
#include "preload/process/root.h"
#include "preload/process/startup.h"
#include "preload/recording/attach.h"
#include "preload/recording/clock.h"
#include "preload/stacks/modules.h"
#include "preload/stacks/stacks.h"

/* Out of the program's way, but within the kernel's smallest table, which is slow to enlarge. */
enum { KEPT_DESCRIPTOR = 63 };

/* The descriptor stays open, so that the next watcher can find the file. */
static long create_recording(const struct settings *settings)
{
    long fd = SYS(memfd_create, ATTACHED_RECORDING, MFD_CLOEXEC);
    if (fd < 0)
        return fd;
    SYS(fchmod, fd, 0600);
    long result = recording_create_in(fd, settings);
    long kept = result < 0 ? result : SYS(fcntl, fd, F_DUPFD_CLOEXEC, KEPT_DESCRIPTOR);
    if (result < 0 || kept >= 0)
        SYS(close, fd);
    return result;
}

static long start_library(const struct attach_request *request)
{
    image.started = image.is_attached = image.is_detached = true;
    image.start = start_status_read();
    real_came_last = true;
    private_avoid_locks();
    modules_start_late();
    clock_choose();
    long result = create_recording(&request->settings);
    if (result == 0)
        startup_join_late();
    return result;
}

static void end(void)
{
    tracer_detach();
    other_allocator_detach();
    rebinding_stop();
    streams_remove();
    if (tracer.process)
        fresh_start_let_go();
}

/* The watcher before may have been killed, and this may be a child that was forked since. */
static long prepare(const struct attach_request *request)
{
    long result = recording.header ? 0 : start_library(request);
    if (result < 0)
        return result;
    bool was_recording = !image.is_detached;
    end();
    if (was_recording) /* its threads need a moment to notice */
        return -EAGAIN;
    if (!tracer.process) {
        tracer.starting = 1;
        identity_register_late();
    }
    if (!tracer.process)
        return -ENOSPC;
    tracer_detach();
    if (!fresh_start_threads())
        return -EAGAIN;
    recording.header->attachment = (recording.header->attachment | 1) + 1;
    fresh_start_recording(request);
    root_describe_place(recording.header);
    scan_request_show_tables();
    other_allocator_describe();
    return 0;
}

/* The hooks start to record only when all are in place. Otherwise they might see a lock taken, or a
 * block allocated, but not its release. */
static void begin(const struct attach_request *request)
{
    sampler_note_earlier_actions();
    scripts_start();
    exit_register_handlers();
    other_allocator_attach();
    if (!rebinding_start())
        tracer_set_flag(UNSEEN_DEEP_BINDING);
    fresh_start_counting(request);
    image.attachment = ++recording.header->attachment;
    image.is_detached = false;
    tracer.detour &= ~DETOUR_DETACHED;
    streams_install();
}

long attach_entry(const struct attach_request *request);
__attribute__((used)) long attach_entry(const struct attach_request *request)
{
    if (request->format != ATTACH_FORMAT)
        return -EPROTO;
    seccomp_set_fatal_calls(&request->fatal_calls);
    if (request->step == ATTACH_PREPARE)
        return prepare(request);
    if (request->step == ATTACH_BEGIN)
        begin(request);
    else if (request->step == ATTACH_JOIN)
        thread_ensure();
    else
        end();
    return 0;
}
