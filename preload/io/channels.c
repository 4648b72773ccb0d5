#include "preload/io/channels.h"

#include <errno.h>
#include <unistd.h>

#include "preload/recording/clock.h"

/* What can happen to the data that goes one way. Each has a stamp of its own. */
enum news { WRITTEN = 0, READ = 2, CLOSED = 4 };

/* A younger process does not ask the kernel about descriptors that it only closes. */
enum { MIN_STEPS_TO_ASK = 3, FIRST_DESCRIPTORS = 64 };

static stamp_key outgoing(stamp_key channel, enum news news)
{
    return (channel & ~(CHANNEL_TWO_WAY | CHANNEL_EVENTS)) | news;
}

static stamp_key incoming(stamp_key channel, enum news news)
{
    return outgoing(channel, news) ^ (channel & CHANNEL_TWO_WAY ? CHANNEL_SIDE : 0);
}

static bool is_young(uint64_t now)
{
    return now - tracer.process->start < MIN_STEPS_TO_ASK * image.first_step_ticks;
}

static stamp_key channel_of(struct known_file file, int fd, bool may_ask)
{
    stamp_key channel = LOAD(&file.entry->channel);
    if (UNLIKELY(channel == CHANNEL_UNKNOWN) && may_ask && file.path)
        STORE(&file.entry->channel, channel = channel_key_from_kernel(fd, file));
    return channel > CHANNEL_NONE ? channel : 0;
}

/* One stamp serves the reads of a while: a writer that sleeps for room does so for longer. */
static ALWAYS_INLINE void note_room(struct thread *thread, stamp_key channel, uint64_t now)
{
    struct path *path = &thread->path;
    if (path->read_channel == channel && now < path->read_until)
        return;
    path->read_channel = channel;
    path->read_until = now + (1ull << image.use_step_bits);
    stamp_leave(thread, incoming(channel, READ), now, path->read_until);
}

/* An event loop may write to its own wake-up pipe before it has read what ended its poll. That must
 * not hide the thread that did. */
static NOINLINE bool would_hide_waker(const struct thread *thread, stamp_key channel)
{
    const struct stamp *written = stamp_find(outgoing(channel, WRITTEN));
    if (!written || LOAD(&written->tid) == thread->tid ||
        LOAD(&written->process) != tracer.process_ref ||
        LOAD(&written->time) < thread->path.awakening.since)
        return false;
    const struct stamp *room = stamp_find(outgoing(channel, READ));
    return !room || (LOAD(&room->tid) == thread->tid && LOAD(&room->time) < LOAD(&written->time));
}

static NOINLINE stamp_key prepare_slowly(const struct call *call, struct known_file file, int fd,
                                         enum action action)
{
    struct thread *thread = call->thread;
    uint64_t now = call->event.start;
    stamp_key channel =
        thread->path.head ? channel_of(file, fd, action != ACTION_CLOSE || !is_young(now)) : 0;
    struct thread *entered = channel && now >= thread->path.due ? thread_enter() : NULL;
    if (entered == thread)
        trail_catch_up(thread, call->level, now);
    if (entered)
        thread_leave(entered);
    return channel;
}

struct channel_use channel_begin(const struct call *call, struct known_file file, int fd,
                                 enum action action)
{
    uint64_t now = call->event.start;
    struct thread *thread = call->thread;
    struct channel_use use = {LOAD(&file.entry->channel), NULL};
    if (UNLIKELY(use.channel <= CHANNEL_NONE || now >= thread->path.due) &&
        !(use.channel = prepare_slowly(call, file, fd, action)))
        return use;
    if (action == ACTION_READ)
        note_room(thread, use.channel, now);
    else if (action == ACTION_WRITE && thread->path.awakening.since &&
             would_hide_waker(thread, use.channel))
        return use;
    else if (action != ACTION_CREATE)
        use.stamp =
            stamp_leave(thread, outgoing(use.channel, action == ACTION_WRITE ? WRITTEN : CLOSED),
                        now, STAMP_OPEN);
    return use;
}

/* The end of a pipe may come from a process that exits without a stamp, and is then reaped. */
static void end_at_end_of_file(struct call *call, stamp_key channel)
{
    struct thread *thread = call->thread;
    enum sleep sleep = call_sleep(call);
    if (!wake_take_for_transfer(thread, &call->event, sleep, incoming(channel, CLOSED)) &&
        sleep == SLEPT)
        wake_note_poll(thread, &call->event, sleep, (struct ring_mark){0}, NULL);
}

void channel_explain_read(struct call *call, struct channel_use use, ssize_t result)
{
    struct thread *thread = call->thread;
    enum sleep sleep = call_sleep(call);
    if (result >= 0 && !(use.channel & CHANNEL_TWO_WAY))
        wake_note_input(thread);
    if (result == 0) {
        end_at_end_of_file(call, use.channel);
        return;
    }
    bool is_explained = result > 0 && wake_take_for_transfer(thread, &call->event, sleep,
                                                             incoming(use.channel, WRITTEN));
    /* One that carries no data of anybody's may be a signalfd, and otherwise is a timer. */
    bool is_event = result > 0 && use.channel & CHANNEL_EVENTS;
    if (!is_explained && (call->event.error == EINTR || is_event) &&
        !wake_take_signal(thread, &call->event, sleep) && is_event && call->off_ns)
        wake_note_nap(thread, &call->event, ++thread->path.timer_naps);
}

/* The client may have written before the thread ran, so the reads that follow explain it too. */
void channel_end_accept(struct call *call, struct channel_use use)
{
    channel_end_read(call, use, call->event.error ? -1 : 1);
    if (call->off_ns && !call->event.error)
        wake_note_poll(call->thread, &call->event, SLEPT, (struct ring_mark){0}, NULL);
}

void channel_explain_write(struct call *call, struct channel_use use, bool was_cut_short)
{
    struct thread *thread = call->thread;
    if (thread->path.full_channel == use.channel && !(use.channel & CHANNEL_TWO_WAY))
        wake_note_input(thread);
    /* Any peer reads at some time, but that explains only a write that found no room. */
    if (call->off_ns || thread->path.full_channel == use.channel) {
        thread->path.full_channel = 0;
        wake_take_for_transfer(thread, &call->event, call_sleep(call), outgoing(use.channel, READ));
    }
    if (was_cut_short)
        thread->path.full_channel = use.channel;
}

void channel_connecting(const struct sockaddr *address, socklen_t bytes)
{
    uintptr_t start = (uintptr_t)address;
    if (!current->path.head || bytes < sizeof(sa_family_t) ||
        bytes > sizeof(struct sockaddr_storage) || !unwind_page_readable(start) ||
        (start % SMALLEST_PAGE_BYTES + bytes > SMALLEST_PAGE_BYTES &&
         !unwind_page_readable(start + bytes - 1)))
        return;
    stamp_key channel = channel_key_of_listener(address, bytes);
    if (channel != CHANNEL_NONE)
        wake_announce(outgoing(channel, WRITTEN));
}

void channels_close_all(struct thread *thread)
{
    uint64_t now = clock_ticks();
    bool may_ask = !is_young(now);
    if (!thread->path.head || !descriptors_tracked() || !(may_ask || tracer.stamps))
        return;
    struct descriptors *table = tracer.descriptors;
    for (int fd = 0; fd < FIRST_DESCRIPTORS; fd++) {
        struct descriptor *entry = table ? &table->first_page[fd] : NULL;
        struct known_file file = {entry ? (ref)LOAD(&entry->state) : 0, entry};
        /* Of those that it never used, only its output is likely to be waited for. */
        stamp_key channel = file.path                        ? channel_of(file, fd, may_ask)
                            : may_ask && fd == STDOUT_FILENO ? channel_key_of_pipe(fd)
                                                             : 0;
        if (channel > CHANNEL_NONE)
            stamp_leave(thread, outgoing(channel, CLOSED), now, STAMP_OPEN);
    }
}
