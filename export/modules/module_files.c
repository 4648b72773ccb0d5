#include "export/modules/module_files.h"

#include <fcntl.h>
#include <unistd.h>

#include "export/proc/room.h"
#include "export/recording/mailbox.h"
#include "export/recording/rights.h"
#include "preload/format/module_stamp.h"
#include "preload/format/sighting.h"
#include "symbolize/base/memory.h"
#include "symbolize/elf_copy.h"

enum {
    /* What all copies together may take, and as a fraction of the room. Those without debug data
     * may go on to twice as much. */
    MAX_COPIED_BYTES = 32 << 20,
    COPIED_FRACTION = 32,
    PILE_FILES = 2,
    DESCRIPTORS_PER_HELD = 8, /* the rest are for processes, symbols and the trace */
};

static char *copy_name(const struct recording_file *file, ref name)
{
    size_t length;
    const char *text = recording_name(file, name, &length);
    return text ? xmemdup(text, length, length + 1) : xstrdup("");
}

static struct recorded_sighting *sighting_at(const struct recording_file *file, ref where)
{
    return recording_record(file, where, sizeof(struct recorded_sighting));
}

static struct module_file *file_for(struct module_files *files, uint64_t entry)
{
    return VEC_AT_KEY(&files->all, &files->by_entry, entry,
                      (struct module_file){.entry = entry, .found.fd = -1});
}

/* It stops short if this view of the recording is behind, and then starts again next time. */
static void take_in_sightings(struct module_files *files, const struct recording_file *file)
{
    ref newest = file->version > 1 ? sighting_newest(file->header) : 0, where = newest;
    VEC(ref) added = {0};
    for (const struct recorded_sighting *sighting;
         where != files->newest_seen && added.count < 4ul * MAX_MODULES &&
         (sighting = sighting_at(file, where));
         where = sighting->next)
        VEC_PUSH(&added, where);
    if (where == files->newest_seen) {
        for (size_t i = added.count; i-- > 0;) {
            uint64_t entry = sighting_at(file, added.items[i])->module;
            if (entry)
                file_for(files, entry)->sighting = added.items[i];
            VEC_PUSH(&files->unanswered, added.items[i]);
        }
        files->newest_seen = newest;
    }
    VEC_FREE(&added);
}

static struct wanted_module describe(const struct recording_file *file,
                                     const struct module_file *module)
{
    struct recorded_module recorded;
    memcpy(&recorded, &module->entry, sizeof recorded);
    struct wanted_module wanted = {.path = copy_name(file, recorded.path),
                                   .build_id = copy_name(file, recorded.build_id)};
    if (*wanted.build_id == MODULE_STAMPED || *wanted.build_id == MODULE_UNSTAMPED) {
        wanted.proof = *wanted.build_id == MODULE_STAMPED ? PROOF_STAMP : PROOF_MAPPING;
        wanted.stamp = strtoull(wanted.build_id + 1, NULL, 16);
    }
    wanted.build_id[strspn(wanted.build_id, "0123456789abcdef") & ~1u] = '\0';
    const struct recorded_sighting *sighting = sighting_at(file, module->sighting);
    const struct recorded_process *process =
        sighting ? recording_record(file, sighting->process, sizeof *process) : NULL;
    if (process) {
        wanted.pid = process->outer_pid;
        wanted.address = sighting->address;
        wanted.is_waiting = sighting_process_waits(file->header, sighting);
    }
    rights_lower(file); /* after the copies, in case the file has just changed hands */
    return wanted;
}

static void let_go(struct module_files *files, struct module_file *module)
{
    if (module->found.fd >= 0) {
        close(module->found.fd);
        files->held_count--;
    }
    module->found.fd = -1;
    module->is_kept = module->is_copy = false;
}

static void take(struct module_files *files, struct module_file *module, struct found_module found)
{
    let_go(files, module);
    free(module->found.mapped_path);
    module->found = found;
    files->held_count += found.fd >= 0;
}

struct fd_link {
    char path[32];
};

static struct fd_link link_to(int fd)
{
    struct fd_link link;
    snprintf(link.path, sizeof link.path, "/proc/self/fd/%d", fd);
    return link;
}

/* A copy outlasts a rewrite of the file, and keeps neither its disk space in use nor its file
 * system from being unmounted. Returns whether there was room for one. */
static bool keep_copy(struct module_files *files, struct module_file *module, int original,
                      const char *path, bool with_dwarf)
{
    uint64_t most = (room_shared_bytes() + files->copied_bytes) / COPIED_FRACTION;
    most = (most < MAX_COPIED_BYTES ? most : MAX_COPIED_BYTES) * (with_dwarf ? 1 : 2);
    struct elf_copy copy =
        elf_copy_make(link_to(original).path, path, with_dwarf,
                      most > files->copied_bytes ? most - files->copied_bytes : 0);
    if (copy.fd < 0)
        return false;
    let_go(files, module);
    module->found.fd = copy.fd;
    module->is_kept = module->is_copy = module->was_searched_for = true;
    files->held_count++;
    files->copied_bytes += copy.bytes;
    return true;
}

static void search(struct module_files *files, struct module_file *module,
                   const struct wanted_module *wanted, bool is_loaded)
{
    take(files, module, module_search(wanted, &files->spares));
    module->was_searched_for = true;
    module->is_kept = module->found.fd >= 0 && (is_loaded || !module->found.is_at_path);
    if (module->is_kept)
        keep_copy(files, module, module->found.fd, wanted->path, true);
}

static bool has_room(const struct module_files *files)
{
    return files->held_count < getdtablesize() / DESCRIPTORS_PER_HELD;
}

/* An ordinary module is only held, without a look at it, in case it is deleted. */
static void hold(struct module_files *files, const struct recording_file *file,
                 struct module_file *module, const struct wanted_module *wanted)
{
    const struct recorded_sighting *sighting = sighting_at(file, module->sighting);
    if (module->was_held || !sighting || !has_room(files))
        return;
    module->was_held = true;
    bool is_loaded = sighting->flags & SIGHTING_LOADED;
    if (sighting->flags & SIGHTING_AWAITED) {
        search(files, module, wanted, is_loaded);
        return;
    }
    take(files, module, (struct found_module){open(wanted->path, O_PATH | O_CLOEXEC), true, NULL});
    module->is_deferred = is_loaded && module->found.fd >= 0 &&
                          !mount_will_last(&files->mounts, file, module->found.fd);
    if (module->is_deferred)
        let_go(files, module);
}

static struct module_file *hold_entry(struct module_files *files, const struct recording_file *file,
                                      uint64_t entry)
{
    struct module_file *module = file_for(files, entry);
    struct wanted_module wanted = describe(file, module);
    hold(files, file, module, &wanted);
    free(wanted.path);
    free(wanted.build_id);
    return module;
}

static void answer(struct module_files *files, const struct recording_file *file, ref where)
{
    struct recorded_sighting *sighting = sighting_at(file, where);
    uint64_t entry = sighting ? sighting->module : 0;
    if (!entry)
        return;
    const struct module_file *module = hold_entry(files, file, entry);
    sighting_lend(sighting, module->is_kept ? module->found.fd : -1);
    mailbox_advance(sighting_answer_word(file->header, sighting));
}

void module_files_answer(struct module_files *files, struct recording_file *file)
{
    pthread_mutex_lock(&files->lock);
    recording_refresh(file);
    take_in_sightings(files, file);
    VEC_EACH (where, &files->unanswered)
        answer(files, file, *where);
    files->unanswered.count = 0;
    pthread_mutex_unlock(&files->lock);
}

void module_files_keep_spares(struct module_files *files, const struct recording_file *file)
{
    pthread_mutex_lock(&files->lock);
    spare_files_update(&files->spares, file, &files->mounts,
                       getdtablesize() / DESCRIPTORS_PER_HELD);
    pthread_mutex_unlock(&files->lock);
}

bool module_files_defers(struct module_files *files, const struct recording_file *file,
                         uint64_t entry)
{
    pthread_mutex_lock(&files->lock);
    take_in_sightings(files, file);
    bool defers = hold_entry(files, file, entry)->is_deferred;
    pthread_mutex_unlock(&files->lock);
    return defers;
}

/* Returns NULL unless the file at `source` is the wanted one, for all that this can tell. */
static struct symbol_module *open_from(const struct wanted_module *wanted, const char *source,
                                       bool is_proven)
{
    struct symbol_module *symbols = symbol_module_open_from(source, wanted->path, wanted->build_id);
    if (symbol_module_status(symbols) == SYMBOL_OK &&
        (is_proven || wanted->proof == PROOF_BUILD_ID ||
         (wanted->proof == PROOF_STAMP && module_has_stamp(wanted, source))))
        return symbols;
    symbol_module_close(symbols);
    return NULL;
}

static struct symbol_module *open_held(struct module_file *module,
                                       const struct wanted_module *wanted)
{
    struct symbol_module *symbols =
        module->found.fd < 0
            ? NULL
            : open_from(wanted, link_to(module->found.fd).path, module->was_searched_for);
    module->is_kept = symbols; /* the symbols may open it again */
    return symbols;
}

/* A snapshot is converted by another process than the watcher. */
static void borrow_from_watcher(struct module_files *files, const struct recording_file *file,
                                struct module_file *module)
{
    const struct recorded_sighting *sighting = sighting_at(file, module->sighting);
    int fd = sighting && !module->was_held ? sighting_lent_fd(file->header, sighting) : -1;
    if (fd < 0)
        return;
    char *link = xasprintf("/proc/%d/fd/%d", file->header->mailbox.watcher_pid, fd);
    take(files, module, (struct found_module){.fd = open(link, O_PATH | O_CLOEXEC)});
    module->was_held = module->was_searched_for = module->is_kept = module->found.fd >= 0;
    free(link);
}

static struct symbol_module *open_symbols(struct module_files *files, struct module_file *module,
                                          const struct wanted_module *wanted)
{
    struct symbol_module *symbols = module->is_kept ? open_held(module, wanted) : NULL;
    bool was_refused = module->was_searched_for && module->found.fd < 0;
    if (!symbols && !(was_refused && wanted->proof != PROOF_BUILD_ID))
        symbols = open_from(wanted, wanted->path, false);
    if (!symbols)
        symbols = open_held(module, wanted);
    if (!symbols && !module->was_searched_for && module->sighting && has_room(files)) {
        search(files, module, wanted, false);
        symbols = open_held(module, wanted);
    }
    return symbols;
}

struct opened_module module_files_open(struct module_files *files,
                                       const struct recording_file *file, uint64_t entry)
{
    pthread_mutex_lock(&files->lock);
    take_in_sightings(files, file);
    struct module_file *module = file_for(files, entry);
    struct wanted_module wanted = describe(file, module);
    borrow_from_watcher(files, file, module);
    const struct recorded_sighting *sighting = sighting_at(file, module->sighting);
    if (sighting && (sighting->flags & SIGHTING_AWAITED))
        hold(files, file, module, &wanted);
    module->was_held = true;
    struct opened_module opened = {.path = wanted.path,
                                   .build_id = wanted.build_id,
                                   .symbols = open_symbols(files, module, &wanted)};
    if (!module->is_kept)
        let_go(files, module);
    opened.mapped_path = module->found.mapped_path ? xstrdup(module->found.mapped_path) : NULL;
    pthread_mutex_unlock(&files->lock);
    if (opened.symbols)
        return opened;
    /* This one learns why not, and can still find a debug file by its build-id. */
    bool is_checked = wanted.proof == PROOF_BUILD_ID;
    opened.symbols =
        symbol_module_open_from(is_checked ? wanted.path : "", wanted.path, wanted.build_id);
    opened.is_refused = !is_checked && access(wanted.path, R_OK) == 0;
    return opened;
}

static uint64_t inode_if_deleted(int fd)
{
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 && !status.st_nlink ? status.st_ino : 0;
}

bool module_files_pile_up(struct module_files *files, const struct recording_file *file)
{
    int count = 0;
    pthread_mutex_lock(&files->lock);
    if (files->unanswered.count || files->newest_seen != sighting_newest(file->header))
        VEC_EACH (module, &files->all)
            count += module->is_kept && !module->is_copy && !module->is_known_deleted &&
                     inode_if_deleted(module->found.fd);
    pthread_mutex_unlock(&files->lock);
    return count >= PILE_FILES;
}

static int original_fd(const struct module_file *module, const struct symbol_module *symbols)
{
    return module->is_copy         ? -1
           : module->found.fd >= 0 ? module->found.fd
                                   : symbol_module_descriptor(symbols);
}

uint64_t module_files_deleted_inode(struct module_files *files, uint64_t entry,
                                    const struct symbol_module *symbols)
{
    if (!entry)
        return 0;
    pthread_mutex_lock(&files->lock);
    struct module_file *module = file_for(files, entry);
    uint64_t inode = inode_if_deleted(original_fd(module, symbols));
    module->is_known_deleted = inode;
    pthread_mutex_unlock(&files->lock);
    return inode;
}

struct symbol_module *module_files_let_go(struct module_files *files,
                                          const struct recording_file *file, uint64_t entry,
                                          struct symbol_module *symbols)
{
    pthread_mutex_lock(&files->lock);
    struct module_file *module = file_for(files, entry);
    struct wanted_module wanted = describe(file, module);
    int original = original_fd(module, symbols);
    bool may_copy = module->found.fd >= 0 || has_room(files);
    if (!(may_copy && (keep_copy(files, module, original, wanted.path, true) ||
                       keep_copy(files, module, original, wanted.path, false))))
        let_go(files, module);
    struct recorded_sighting *sighting = sighting_at(file, module->sighting);
    if (sighting)
        sighting_lend(sighting, module->found.fd);
    symbol_module_close(symbols);
    symbols = symbol_module_open_from(module->is_copy ? link_to(module->found.fd).path : "",
                                      wanted.path, wanted.build_id);
    pthread_mutex_unlock(&files->lock);
    free(wanted.path);
    free(wanted.build_id);
    return symbols;
}

void module_files_free(struct module_files *files)
{
    VEC_EACH (module, &files->all)
        take(files, module, (struct found_module){.fd = -1});
    VEC_FREE(&files->all);
    VEC_FREE(&files->unanswered);
    map_free(&files->by_entry);
}
