#include "export/modules/spare_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "export/recording/rights.h"
#include "symbolize/base/memory.h"

enum { MOST_NEW_PROCESSES = 1024 }; /* at one update; it also ends a scribbled list */

struct update {
    struct spare_files *spares;
    const struct recording_file *file;
    struct lasting_mounts *mounts;
    int most_open;
};

static const struct recorded_process *process_at(const struct recording_file *file, ref where)
{
    return recording_record(file, where, sizeof(struct recorded_process));
}

static bool is_alive(const struct recorded_process *process)
{
    return process && process->origin != ORIGIN_SPAWN && process->ending == RECORDED_ALIVE &&
           !process->gone && process->pid >= 0;
}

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
    char *name = xasprintf("/proc/%d/maps", pid), *line = NULL;
    rights_lower(update->file);
    FILE *maps = fopen(name, "re");
    for (size_t capacity = 0; maps && getline(&line, &capacity, maps) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        const char *path = strchr(line, '/'), *rights = strchr(line, ' ');
        if (path && rights && strncmp(rights, " r-xp", strlen(" r-xp")) == 0)
            hold(update, user, path);
    }
    if (maps)
        fclose(maps);
    free(line);
    free(name);
}

static void release(struct spare_files *spares, struct spare_user *user)
{
    VEC_EACH (index, &user->files)
        if (--spares->all.items[*index].users == 0) {
            close(spares->all.items[*index].fd);
            spares->open_count--;
        }
    VEC_FREE(&user->files);
    user->process = 0;
}

void spare_files_update(struct spare_files *spares, const struct recording_file *file,
                        struct lasting_mounts *mounts, int most_open)
{
    const struct recorded_process *process;
    ref newest = file->header->last_process, where = newest;
    for (int left = MOST_NEW_PROCESSES;
         left && where != spares->newest_seen && (process = process_at(file, where));
         left--, where = process->next)
        if (is_alive(process))
            VEC_PUSH(&spares->users, (struct spare_user){.process = where});
    if (process_at(file, newest))
        spares->newest_seen = newest;
    VEC_EACH (user, &spares->users) {
        process = process_at(file, user->process);
        if (!is_alive(process))
            release(spares, user);
        else if (user->updates++ == 1)
            hold_all(&(struct update){spares, file, mounts, most_open}, user, process->outer_pid);
    }
    VEC_KEEP_IF(user, &spares->users, user->process);
}

int spare_files_find(const struct spare_files *spares, uint64_t inode)
{
    uint32_t place = map_get(&spares->by_inode, (uint32_t)inode + 1ull);
    return place && spares->all.items[place - 1].users ? spares->all.items[place - 1].fd : -1;
}
