/* How `libtrace attach` drives the library in a process that was started without it.
 *
 * The command loads a copy that does not start by itself, and calls that copy's ELF entry point
 * in a thread that it has stopped, once for each step. Since libc has room for only a few copies,
 * a process keeps its first one, and its first recording, for all later attaches. */
#pragma once

#include "preload/format/fatal_calls.h"
#include "preload/format/layout.h"

/* The names of the two memfds. With the slash, the second reads like any recording's path. */
#define ATTACHED_LIBRARY "libtrace.so"
#define ATTACHED_RECORDING "attached/" RECORDING_PREFIX "0" RECORDING_SUFFIX

/* In that copy's e_flags, which our processors do not use. */
enum { ATTACHED_COPY_MARK = 1 };

/* All but ATTACH_JOIN need the loader's lock. */
enum attach_step {
    ATTACH_PREPARE, /* the recording exists and is blank, and the process can be scanned */
    ATTACH_BEGIN,   /* its calls lead to the hooks */
    ATTACH_JOIN,    /* the calling thread starts as if it had reached a hook */
    ATTACH_END,     /* its calls lead where they did, and hooks that are still reached do nothing */
};

/* The entry point takes this, and returns 0 or a negative errno. -EAGAIN asks for a later try, and
 * -EPROTO means that the two sides are of different releases. */
struct attach_request {
    uint32_t format, step;
    struct fatal_calls fatal_calls; /* under the process's seccomp filters */
    /* These three are as the watcher sees them. */
    int32_t outer_pid;
    uint64_t outer_pid_namespace, outer_proc_device;
    uint64_t open_descriptors[1024]; /* a bit for each */
    char name[16], command_line[1024];
    struct settings settings;
};

/* Raise the first number when the steps change their meaning. */
enum { ATTACH_FORMAT = 1 << 24 | RECORDING_REVISION << 16 | sizeof(struct attach_request) };

/* What the scan before ATTACH_BEGIN found. */
struct recorded_first_scan {
    uint64_t unreachable_bytes, doubtful_bytes, rss_live_bytes;
};

/* Whether the recording is that of an attach which is over. */
static inline bool attach_has_ended(const struct recording_header *header)
{
    return header->attachment && header->attachment % 2 == 0;
}
