#include "export/modules/module_search.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "export/recording/mapped.h"
#include "preload/format/sighting.h"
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

/* A process that has changed its root may have stamped another file of the same name. overlayfs may
 * add high bits to an inode's number. */
static bool may_be_wanted(const struct search *search, const struct stat *status)
{
    const struct wanted_module *wanted = search->wanted;
    bool is_mapped = search->inode && (uint32_t)search->inode == (uint32_t)status->st_ino;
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

/* A line has a range, rights, an offset, a device, an inode and a path. */
static bool take_mapping(struct search *search, char *line)
{
    char *rest, *path = strchr(line, '/');
    uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
    if (!path || search->wanted->address < start || search->wanted->address >= end)
        return false;
    path[strcspn(path, "\n")] = '\0';
    path[length_without_deleted(path)] = '\0';
    /* A process that is not waiting may have something else there by now. */
    if (!search->wanted->is_waiting &&
        strcmp(lbasename(path), lbasename(search->wanted->path)) != 0 &&
        search->wanted->proof == PROOF_MAPPING)
        return false;
    for (int field = 0; rest && field < 3; field++)
        rest = strchr(rest + 1, ' ');
    search->start = start;
    search->end = end;
    search->inode = rest ? strtoull(rest, NULL, 10) : 0;
    free(search->found.mapped_path);
    search->found.mapped_path = xstrdup(path);
    return true;
}

/* Returns false unless the process is a traced one, with a file at that address. */
static bool read_mapping(struct search *search, pid_t thread)
{
    char *path = xasprintf("/proc/%d/maps", thread), *line = NULL;
    FILE *maps = fopen(path, "re");
    bool found = false, is_traced = false;
    for (size_t room = 0; maps && !(found && is_traced) && getline(&line, &room, maps) > 0;) {
        is_traced |= mapped_end_of_name(line) != NULL;
        found = found || take_mapping(search, line);
    }
    if (maps)
        fclose(maps);
    free(line);
    free(path);
    search->inode = is_traced ? search->inode : 0;
    return found && is_traced;
}

static bool try_descriptors(struct search *search, pid_t thread)
{
    char *folder = xasprintf("/proc/%d/fd", thread);
    DIR *listing = opendir(folder);
    struct stat status;
    for (const struct dirent *entry; listing && search->found.fd < 0 && (entry = readdir(listing));)
        if (fstatat(dirfd(listing), entry->d_name, &status, 0) == 0 &&
            (uint32_t)status.st_ino == (uint32_t)search->inode)
            try_path(search, "%s/%s", folder, entry->d_name);
    if (listing)
        closedir(listing);
    free(folder);
    return search->found.fd >= 0;
}

/* The kernel's path starts at our root if that leads there, and else at the namespace's. */
static bool try_process(struct search *search, pid_t pid)
{
    const char *path = search->wanted->path;
    if (pid <= 0 ||
        !(read_mapping(search, pid) || read_mapping(search, pid = mapped_other_thread(pid))))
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
    DIR *processes = stat("/proc/self/ns/pid", &ours) == 0 ? opendir("/proc") : NULL;
    for (const struct dirent *entry;
         processes && search->found.fd < 0 && (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        char *link = xasprintf("/proc/%d/ns/pid", pid);
        if (pid > 0 && stat(link, &theirs) == 0 && theirs.st_ino != ours.st_ino)
            try_process(search, pid);
        free(link);
    }
    if (processes)
        closedir(processes);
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
