#include "export/modules/perf_maps.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "export/proc/room.h"
#include "export/recording/processes.h"
#include "export/recording/rights.h"
#include "preload/format/shared.h"

enum {
    MAX_KEPT_BYTES = 8 * PERF_MAP_MAX_BYTES,
    ROOM_FACTOR = 4, /* a map takes about twice its size, and may take half of the room */
    TRIFLE_BYTES = 64 << 10,
};

static const double FILE_CLOCK_LAG_S = 0.01; /* files are stamped with the latest tick's time */
static const double LAST_FLUSH_S = 1;        /* streams are flushed after an exit is recorded */

struct kept_map {
    struct found_map found;
    ref followed; /* the process, while it lives */
    int fd;       /* held while it is followed, or -1 */
    struct timespec modified;
    uint64_t bytes;
    bool was_finished;
};

static double realtime_s(const struct recording_header *header, uint64_t ticks)
{
    double ns = (double)(ticks - header->first_clock.ticks) * recording_ns_per_tick(header);
    return (ns + (double)header->first_clock.boottime_ns + (double)header->realtime_offset_ns) /
           1e9;
}

/* Pids repeat, and nobody removes these files. */
static bool is_from_life_of(const struct stat *status, const struct recording_header *header,
                            const struct recorded_process *process)
{
    double modified_s = (double)status->st_mtim.tv_sec + (double)status->st_mtim.tv_nsec / 1e9;
    double lag_s = status->st_mtim.tv_nsec ? FILE_CLOCK_LAG_S : 1;
    uint64_t end = process->ending == RECORDED_ALIVE ? process->gone : process->end;
    return modified_s >= realtime_s(header, process->start) - lag_s &&
           (!end || modified_s <= realtime_s(header, end) +
                                      (process->ending == RECORDED_EXEC ? 0 : LAST_FLUSH_S));
}

/* Anybody can put anything in /tmp. Returns false if the process has left nothing at the path. */
static bool try_path(struct kept_map *kept, const struct recording_header *header,
                     const struct recorded_process *process, const char *path)
{
    struct stat named, opened;
    if (lstat(path, &named) != 0 || !is_from_life_of(&named, header, process))
        return false;
    bool is_trusted = S_ISREG(named.st_mode) && (named.st_uid == geteuid() || named.st_uid == 0);
    int fd = is_trusted ? open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1;
    if (fd >= 0 && fstat(fd, &opened) == 0 && opened.st_dev == named.st_dev &&
        opened.st_ino == named.st_ino) {
        kept->fd = fd;
        return true;
    }
    if (fd >= 0)
        close(fd);
    if (!kept->found.map)
        kept->found.problem = !S_ISREG(named.st_mode) ? "is not a regular file"
                              : is_trusted            ? "cannot be read"
                                                      : "belongs to another user";
    return true;
}

static void open_map(struct kept_map *kept, const struct recording_header *header,
                     const struct recorded_process *process)
{
    char path[64];
    pid_t pid =
        process->outer_pid > 0 && !process->gone ? recorded_process_pid(header, process) : 0;
    int root_length = snprintf(path, sizeof path, "/proc/%d/root", pid);
    snprintf(path + root_length, sizeof path - root_length, "/tmp/perf-%d.map", process->pid);
    /* It may have a /tmp of its own. */
    if (!pid || !try_path(kept, header, process, path))
        try_path(kept, header, process, path + root_length);
}

static void read_if_new(struct perf_maps *maps, struct kept_map *kept, const struct stat *status,
                        bool is_finished)
{
    bool is_cut = status->st_size > PERF_MAP_MAX_BYTES;
    uint64_t bytes = is_cut ? PERF_MAP_MAX_BYTES : (uint64_t)status->st_size;
    if (kept->found.map && kept->bytes == bytes && kept->was_finished == is_finished &&
        kept->modified.tv_sec == status->st_mtim.tv_sec &&
        kept->modified.tv_nsec == status->st_mtim.tv_nsec)
        return;
    if (maps->bytes - kept->bytes + bytes > MAX_KEPT_BYTES) {
        kept->found.problem = "was not read, as the tree's maps pass 512 MB";
        return;
    }
    if (bytes > TRIFLE_BYTES && bytes * ROOM_FACTOR > room_bytes()) {
        kept->found.problem = "was not read, for lack of memory";
        return;
    }
    maps->bytes += bytes - kept->bytes;
    perf_map_free(kept->found.map);
    kept->found.map = perf_map_read(kept->fd, (uint64_t)status->st_size, is_finished);
    kept->was_finished = is_finished;
    kept->found.problem = is_cut ? "is so large that only its last 64 MB were read" : NULL;
    kept->modified = status->st_mtim;
    kept->bytes = bytes;
}

static void bring_up_to_date(struct perf_maps *maps, struct kept_map *kept,
                             const struct recording_header *header,
                             const struct recorded_process *process)
{
    if (kept->fd < 0)
        open_map(kept, header, process);
    struct stat status;
    if (kept->fd >= 0 && fstat(kept->fd, &status) == 0 && is_from_life_of(&status, header, process))
        read_if_new(maps, kept, &status, process->ending == RECORDED_EXIT);
    if (kept->fd >= 0 && !kept->followed) {
        close(kept->fd);
        kept->fd = -1;
    }
}

static struct kept_map *kept_for(struct perf_maps *maps, const struct recorded_process *process)
{
    return VEC_AT_KEY(&maps->kept, &maps->by_writer,
                      hash_mix(hash_mix(0, process->start), (uint32_t)process->pid),
                      (struct kept_map){.fd = -1});
}

void perf_maps_notice(struct perf_maps *maps, const struct recording_file *file, ref where)
{
    const struct recorded_process *process = recording_record(file, where, sizeof *process);
    if (process && process->flags & RAN_GENERATED_CODE && process->ending == RECORDED_ALIVE)
        kept_for(maps, process)->followed = where;
}

static void note_size(struct kept_map *kept, const struct recording_header *header)
{
    uint64_t recording_bytes = header->used_bytes;
    struct stat status;
    if (fstat(kept->fd, &status) != 0)
        return;
    struct map_size size = {recording_bytes, (uint64_t)status.st_size};
    if (kept->found.sizes.count && VEC_LAST(&kept->found.sizes)->map_bytes == size.map_bytes)
        *VEC_LAST(&kept->found.sizes) = size;
    else if (!kept->found.sizes.count ||
             VEC_LAST(&kept->found.sizes)->recording_bytes < recording_bytes)
        VEC_PUSH(&kept->found.sizes, size);
}

void perf_maps_follow(struct perf_maps *maps, const struct recording_file *file)
{
    VEC_EACH (kept, &maps->kept) {
        const struct recorded_process *process =
            recording_record(file, kept->followed, sizeof *process);
        if (!process)
            continue;
        rights_lower(file);
        if (process->gone || process->ending != RECORDED_ALIVE) {
            kept->followed = 0;
            bring_up_to_date(maps, kept, file->header, process);
        } else if (kept->fd < 0) {
            open_map(kept, file->header, process);
        }
        if (kept->fd >= 0)
            note_size(kept, file->header);
    }
    rights_restore();
}

struct found_map perf_maps_get(struct perf_maps *maps, const struct recording_file *file,
                               const struct recorded_process *process)
{
    struct kept_map *kept = kept_for(maps, process);
    bring_up_to_date(maps, kept, file->header, process);
    return kept->found;
}

uint64_t found_map_bytes_at(const struct found_map *found, ref stack)
{
    size_t low = 0;
    for (size_t high = found->sizes.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (found->sizes.items[middle].recording_bytes <= (uint64_t)stack * REF_BYTES)
            low = middle + 1;
        else
            high = middle;
    }
    return low < found->sizes.count ? found->sizes.items[low].map_bytes : UINT64_MAX;
}

void perf_maps_free(struct perf_maps *maps)
{
    VEC_EACH (kept, &maps->kept) {
        if (kept->fd >= 0)
            close(kept->fd);
        perf_map_free(kept->found.map);
        VEC_FREE(&kept->found.sizes);
    }
    VEC_FREE(&maps->kept);
    map_free(&maps->by_writer);
}
