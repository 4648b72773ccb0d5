#include "export/attach/memfd.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "export/proc/files.h"
#include "export/recording/mapped.h"
#include "preload/format/attaching.h"
#include "preload/format/shared.h"
#include "symbolize/base/memory.h"
#include "symbolize/base/text.h"

#define NAME "/memfd:" ATTACHED_RECORDING

char *memfd_find(pid_t thread)
{
    struct mapped mapped;
    if (!mapped_find(thread, &mapped) || !mapped.path)
        return NULL;
    char *found = NULL;
    proc_list descriptors = proc_descriptors(thread);
    for (size_t i = 0; i < descriptors.count && !found; i++) {
        char *link = xasprintf("/proc/%d/fd/%d", thread, descriptors.items[i]), name[64] = "";
        if (readlink(link, name, sizeof name - 1) > 0 && starts_with(name, NAME))
            found = xstrdup(link);
        free(link);
    }
    if (!found && starts_with(mapped.path, NAME))
        found =
            xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, thread, mapped.start, mapped.end);
    VEC_FREE(&descriptors);
    free(mapped.path);
    return found;
}

/* There is no disk that could be full, so room need only be declared. */
void *memfd_add_record(struct recording_file *file, size_t bytes, ref *where)
{
    struct recording_header *header = file->header;
    uint64_t end = round_up(header->used_bytes + bytes + ESSENTIAL_BYTES, RESERVE_STEP_BYTES);
    if (end <= header->file_bytes)
        raise_atomically(&header->reserved_bytes, end);
    *where = recording_claim(header, bytes, 0, &end) / REF_BYTES;
    recording_refresh(file);
    return recording_record(file, *where, bytes);
}

/* Chunks are smaller than two pages, so neighbours must go together. */
static void change_ring(struct recording_file *file, int mode)
{
    recording_refresh(file);
    uint32_t count = file->header->ring_capacity;
    const ref *chunks = recording_record(file, file->header->ring, count * sizeof *chunks);
    off_t start = 0, end = 0;
    for (uint32_t i = 0; chunks && i <= count; i++) {
        off_t next = i < count ? (off_t)chunks[i] * REF_BYTES : 0;
        if (next != end && start)
            (void)!fallocate(file->fd, mode | FALLOC_FL_KEEP_SIZE, start, end - start);
        start = next != end ? next : start;
        end = next ? next + (off_t)sizeof(struct chunk) : 0;
    }
}

void memfd_empty_ring(struct recording_file *file)
{
    change_ring(file, FALLOC_FL_PUNCH_HOLE);
}

void memfd_renew_ring(struct recording_file *file)
{
    memfd_empty_ring(file); /* the watcher before may have been killed */
    change_ring(file, 0);
}
