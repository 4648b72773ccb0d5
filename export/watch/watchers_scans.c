#include "export/watch/watchers_scans.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "export/proc/clock.h"
#include "export/recording/mailbox.h"
#include "preload/format/shared.h"
#include "symbolize/base/memory.h"

enum { POLL_NS = 20000000, STALL_MS = 5000, MOST_BYTES = 1 << 30 };

struct asker {
    struct recording_file *file;
    struct recorded_request *request;
    uint32_t heartbeat;
    uint64_t progress_ns; /* when the watcher was last seen to work */
};

/* The watcher's work is finite, so a wait that goes on only while it works is bounded. */
static bool is_worth_waiting(struct asker *asker)
{
    const struct mailbox *mailbox = &asker->file->header->mailbox;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (!asker->progress_ns || asker->heartbeat != mailbox->heartbeat) {
        asker->heartbeat = mailbox->heartbeat;
        asker->progress_ns = now_ns;
    }
    return recording_has_watcher(mailbox) && (now_ns - asker->progress_ns) / 1000000 < STALL_MS;
}

/* It is no flock, since those tell whether the tree still runs. */
static int lock(const struct recording_file *file, short type)
{
    return fcntl(file->fd, F_OFD_SETLK, &(struct flock){.l_type = type, .l_len = 1});
}

static bool take_turn(struct asker *asker)
{
    while (lock(asker->file, F_WRLCK) != 0)
        if ((errno != EAGAIN && errno != EACCES) || !is_worth_waiting(asker) ||
            usleep(POLL_NS / 1000) != 0)
            return false;
    return true;
}

static struct recorded_request *find_request(struct recording_file *file)
{
    struct recording_header *header = file->header;
    struct recorded_request *request;
    uint64_t end;
    ref known = header->commands_request;
    ref where =
        known ? known : recording_claim(header, sizeof *request, ESSENTIAL_BYTES, &end) / REF_BYTES;
    recording_refresh(file);
    request = recording_record(file, where, sizeof *request);
    if (request && !known) {
        request->answered = 1;
        recording_link(&header->last_request, &request->next, where);
        header->commands_request = where;
    }
    return request;
}

static bool await_answer(struct asker *asker)
{
    while (!asker->request->answered && is_worth_waiting(asker))
        mailbox_wait(&asker->request->answered, 0, POLL_NS);
    return asker->request->answered;
}

static bool ask(struct asker *asker, enum request_kind kind, uint64_t bytes)
{
    struct recorded_request *request = asker->request;
    request->kind = kind;
    request->format = scans_format();
    request->bytes = bytes;
    request->answered = 0;
    request->asked = 1;
    mailbox_advance(&asker->file->header->mailbox.bell);
    asker->progress_ns = 0;
    return await_answer(asker) && request->result == 0;
}

static void copy_scans(struct asker *asker, uint64_t size, struct scans *scans)
{
    const size_t step = sizeof asker->request->data;
    char *bytes = size < MOST_BYTES ? malloc(size + step) : NULL;
    size_t done = 0;
    for (; bytes && done < size && ask(asker, REQUEST_COPY, done); done += step)
        memcpy(bytes + done, asker->request->data, step);
    scans_read(scans, bytes, done < size ? done : size);
    free(bytes);
}

/* A command that was interrupted may have left a request, whose answer must come first. */
void watchers_scans_fetch(struct recording_file *file, enum snapshot snapshot, struct scans *scans)
{
    struct asker asker = {.file = file};
    if (!is_worth_waiting(&asker) || !take_turn(&asker))
        return;
    asker.request = find_request(file);
    if (asker.request && await_answer(&asker) && ask(&asker, REQUEST_SCANS, snapshot))
        copy_scans(&asker, asker.request->bytes, scans);
    lock(file, F_UNLCK);
}
