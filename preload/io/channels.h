/* Stamps for the descriptors through which one thread wakes another: pipes, sockets and eventfds.
 * The kernel is asked about such a *channel* once while it stays open, and never about a file. */
#pragma once

#include <errno.h>
#include <sys/socket.h>

#include "preload/calls/call.h"
#include "preload/io/channel_keys.h"

/* What one call knows of its descriptor. */
struct channel_use {
    stamp_key channel;   /* 0 if it is none */
    struct stamp *stamp; /* of a write, until that has returned */
};

static ALWAYS_INLINE bool channel_may_be(struct known_file file)
{
    return file.entry && LOAD(&file.entry->channel) != CHANNEL_NONE;
}

/* Just after call_start, for a descriptor that may be a channel. */
struct channel_use channel_begin(const struct call *call, struct known_file file, int fd,
                                 enum action action);

void channel_explain_read(struct call *call, struct channel_use use, ssize_t result);
void channel_explain_write(struct call *call, struct channel_use use, bool was_cut_short);

/* These three are for an entered thread whose call has stopped, before it is shown. */
void channel_end_accept(struct call *call, struct channel_use use);

static ALWAYS_INLINE void channel_end_read(struct call *call, struct channel_use use,
                                           ssize_t result)
{
    if (call_ticks(call) >= image.brief_ticks || call->thread->path.awakening.since)
        channel_explain_read(call, use, result);
}

static ALWAYS_INLINE void channel_end_write(struct call *call, struct channel_use use,
                                            ssize_t result, size_t wanted)
{
    if (use.stamp && LOAD(&use.stamp->time) == call->event.start)
        STORE(&use.stamp->until, call->event.end);
    bool was_cut_short = result < 0 ? call->event.error == EAGAIN : (size_t)result < wanted;
    if (UNLIKELY(call->off_ns || was_cut_short || call->thread->path.full_channel == use.channel))
        channel_explain_write(call, use, was_cut_short);
}

/* Before a connect. The address is the program's, and may be bad. */
void channel_connecting(const struct sockaddr *address, socklen_t bytes);

/* For an entered thread that ends its process, and so closes its descriptors. */
void channels_close_all(struct thread *thread);
