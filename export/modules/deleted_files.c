#include "export/modules/deleted_files.h"

#include "export/proc/maps.h"
#include "export/recording/processes.h"

static void list_running(struct deleted_files *search, const struct recording_file *file)
{
    struct process_list added = recording_processes(file, search->newest_seen);
    VEC_EACH (where, &added.records)
        VEC_PUSH(&search->running, *where);
    VEC_FREE(&added.records);
    search->newest_seen = added.newest;
    VEC_KEEP_IF(where, &search->running, recorded_process_runs(recording_process(file, *where)));
}

/* Returns one that has the file mapped, or 0. */
static pid_t find_user(struct deleted_files *search, const struct recording_file *file,
                       uint64_t inode)
{
    list_running(search, file);
    VEC_EACH (where, &search->running) {
        pid_t pid = recording_process(file, *where)->outer_pid;
        if (pid > 0 && proc_maps_inode(pid, inode))
            return pid;
    }
    return 0;
}

bool deleted_files_find(struct deleted_files *search, struct code *code,
                        const struct recording_file *file)
{
    bool found = false;
    VEC_EACH (module, &code->modules) {
        uint64_t inode = module_files_deleted_inode(&code->files, module->entry, module->symbols);
        if (inode && !(module->last_user && proc_maps_inode(module->last_user, inode)))
            module->last_user = find_user(search, file, inode);
        module->is_abandoned = inode && !module->last_user;
        found |= module->is_abandoned;
    }
    return found;
}
