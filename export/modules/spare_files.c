#include "export/modules/spare_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "export/proc/maps.h"
#include "export/recording/processes.h"
#include "export/recording/rights.h"

struct update {
    struct spare_files *spares;
    const struct recording_file *file;
    struct lasting_mounts *mounts;
    int most_open;
};

static void hold(const struct update *update, struct spare_user *user, const char *path)
{
    struct spare_files *spares = update->spares;
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    struct spare_file *spare = VEC_AT_KEY(&spares->all, &spares->by_inode,
                                          (uint32_t)status.st_ino + 1ull, (struct spare_file){0});
    if (!spare->users) {
        spare->fd = spares->open_count < update->most_open ? open(path, O_PATH | O_CLOEXEC) : -1;
        if (spare->fd < 0)
            return;
        if (!mount_will_last(update->mounts, update->file, spare->fd)) {
            close(spare->fd);
            return;
        }
        spares->open_count++;
    }
    spare->users++;
    VEC_PUSH(&user->files, spare - spares->all.items);
}

static void hold_all(const struct update *update, struct spare_user *user, pid_t pid)
{
    struct proc_maps maps;
    rights_lower(update->file);
    proc_maps_open(&maps, pid, MAPS_PLAIN);
    for (struct proc_mapping mapping; proc_maps_next(&maps, &mapping);)
        if (*mapping.name == '/' && mapping.is_executable && !mapping.is_writable &&
            !mapping.is_shared)
            hold(update, user, mapping.name);
    proc_maps_close(&maps);
}

static void release(struct spare_files *spares, struct spare_file *spare)
{
    if (--spare->users == 0) {
        close(spare->fd);
        spares->open_count--;
    }
}

/* Holding a file that the process has both unloaded and deleted would only keep its disk space. */
static bool is_needed(const struct spare_file *spare, const struct recorded_process *process)
{
    return recorded_process_runs(process) &&
           (!spare->deleted_inode || proc_maps_inode(process->outer_pid, spare->deleted_inode));
}

static void release_unneeded(struct spare_files *spares, struct spare_user *user,
                             const struct recorded_process *process)
{
    size_t kept = 0;
    VEC_EACH (index, &user->files) {
        if (is_needed(&spares->all.items[*index], process))
            user->files.items[kept++] = *index;
        else
            release(spares, &spares->all.items[*index]);
    }
    user->files.count = kept;
}

void spare_files_update(struct spare_files *spares, const struct recording_file *file,
                        struct lasting_mounts *mounts, int most_open)
{
    struct process_list added = recording_processes(file, spares->newest_seen);
    VEC_EACH (where, &added.records)
        VEC_PUSH(&spares->users, (struct spare_user){.process = *where});
    VEC_FREE(&added.records);
    spares->newest_seen = added.newest;
    struct stat status;
    VEC_EACH (spare, &spares->all)
        spare->deleted_inode =
            spare->users && fstat(spare->fd, &status) == 0 && !status.st_nlink ? status.st_ino : 0;
    VEC_EACH (user, &spares->users) {
        const struct recorded_process *process = recording_process(file, user->process);
        bool runs = recorded_process_runs(process);
        release_unneeded(spares, user, runs ? process : NULL);
        if (!runs) {
            VEC_FREE(&user->files);
            user->process = 0;
        } else if (user->updates++ == 1) {
            hold_all(&(struct update){spares, file, mounts, most_open}, user, process->outer_pid);
        }
    }
    VEC_KEEP_IF(user, &spares->users, user->process);
}

int spare_files_find(const struct spare_files *spares, uint64_t inode)
{
    uint32_t place = map_get(&spares->by_inode, (uint32_t)inode + 1ull);
    return place && spares->all.items[place - 1].users ? spares->all.items[place - 1].fd : -1;
}
