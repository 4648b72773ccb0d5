#include "export/modules/module_search.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "export/proc/files.h"
#include "export/proc/maps.h"
#include "export/recording/mapped.h"
#include "preload/format/module_stamp.h"
#include "symbolize/base/memory.h"
#include "symbolize/elf_file.h"

struct search {
    const struct wanted_module *wanted;
    const struct spare_files *spares;
    struct found_module found;
    uint64_t start, end, inode; /* of the mapping, once it has been read */
};

bool module_has_stamp(const struct wanted_module *wanted, const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && file_stamp(&status) == wanted->stamp;
}

/* A process that has changed its root may have stamped another file of the same name. */
static bool may_be_wanted(const struct search *search, const struct stat *status)
{
    const struct wanted_module *wanted = search->wanted;
    bool is_mapped = search->inode && proc_same_inode(search->inode, status->st_ino);
    if (wanted->proof == PROOF_STAMP)
        return file_stamp(status) == wanted->stamp &&
               (is_mapped || !search->inode || !wanted->is_waiting);
    return wanted->proof == PROOF_BUILD_ID || is_mapped;
}

__attribute__((format(printf, 2, 3))) static bool try_path(struct search *search,
                                                           const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *path = xvasprintf(format, arguments);
    va_end(arguments);
    struct elf_file file = {0};
    if (elf_file_open(&file, path) == SYMBOL_OK && may_be_wanted(search, &file.identity) &&
        strcmp(file.build_id, search->wanted->build_id) == 0) {
        search->found.fd = file.fd;
        file.fd = -1;
    }
    elf_file_close(&file);
    free(path);
    return search->found.fd >= 0;
}

static bool take_mapping(struct search *search, const struct proc_mapping *mapping)
{
    const struct wanted_module *wanted = search->wanted;
    char *path = mapping->name;
    if (*path != '/' || wanted->address < mapping->start || wanted->address >= mapping->end)
        return false;
    path[length_without_deleted(path)] = '\0';
    /* A process that is not waiting may have something else there by now. */
    if (!wanted->is_waiting && strcmp(lbasename(path), lbasename(wanted->path)) != 0 &&
        wanted->proof == PROOF_MAPPING)
        return false;
    search->start = mapping->start;
    search->end = mapping->end;
    search->inode = mapping->inode;
    free(search->found.mapped_path);
    search->found.mapped_path = xstrdup(path);
    return true;
}

/* Returns a live thread of the process if that is a traced one, with a file at that address; or 0.
 */
static pid_t read_mapping(struct search *search, pid_t pid)
{
    struct proc_maps maps;
    bool found = false, is_traced = false;
    proc_maps_open(&maps, pid, MAPS_PLAIN);
    for (struct proc_mapping mapping; !(found && is_traced) && proc_maps_next(&maps, &mapping);) {
        is_traced |= mapped_end_of_name(mapping.name) != NULL;
        found = found || take_mapping(search, &mapping);
    }
    proc_maps_close(&maps);
    search->inode = is_traced ? search->inode : 0;
    return found && is_traced ? maps.thread : 0;
}

static bool try_descriptors(struct search *search, pid_t thread)
{
    proc_list descriptors = proc_descriptors(thread);
    struct stat status;
    VEC_EACH (fd, &descriptors)
        if (search->found.fd < 0 && proc_stat_descriptor(thread, *fd, &status) == 0 &&
            proc_same_inode(status.st_ino, search->inode))
            try_path(search, "/proc/%d/fd/%d", thread, *fd);
    VEC_FREE(&descriptors);
    return search->found.fd >= 0;
}

/* The kernel's path starts at our root if that leads there, and else at the namespace's. */
static bool try_process(struct search *search, pid_t pid)
{
    const char *path = search->wanted->path;
    pid = pid > 0 ? read_mapping(search, pid) : 0;
    if (!pid)
        return false;
    const char *mapped_path = search->found.mapped_path;
    search->found.is_at_path = try_path(search, "%s", path);
    int spare = spare_files_find(search->spares, search->inode);
    return search->found.is_at_path ||
           (spare >= 0 && try_path(search, "/proc/self/fd/%d", spare)) ||
           try_path(search, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, search->start,
                    search->end) ||
           try_path(search, "/proc/%d/root/%s", pid, mapped_path) ||
           try_path(search, "/proc/%d/root/%s", pid, path) || try_path(search, "%s", mapped_path) ||
           try_path(search, "/proc/%d/exe", pid) || try_descriptors(search, pid);
}

/* A process in a pid namespace of its own may not know what we call it. */
static bool try_other_namespaces(struct search *search)
{
    struct stat ours, theirs;
    if (stat("/proc/self/ns/pid", &ours) != 0)
        return false;
    proc_list processes = proc_processes();
    VEC_EACH (pid, &processes) {
        char *link = xasprintf("/proc/%d/ns/pid", *pid);
        if (search->found.fd < 0 && stat(link, &theirs) == 0 && theirs.st_ino != ours.st_ino)
            try_process(search, *pid);
        free(link);
    }
    VEC_FREE(&processes);
    return search->found.fd >= 0;
}

struct found_module module_search(const struct wanted_module *wanted,
                                  const struct spare_files *spares)
{
    struct search search = {.wanted = wanted, .spares = spares, .found.fd = -1};
    /* A build-id needs no second opinion. */
    if (wanted->proof == PROOF_BUILD_ID && try_path(&search, "%s", wanted->path))
        search.found.is_at_path = true;
    else if (!try_process(&search, wanted->pid) &&
             !(wanted->is_waiting && !search.inode && try_other_namespaces(&search)))
        search.found.is_at_path = try_path(&search, "%s", wanted->path);
    return search.found;
}
