/* Holds the files of a recording's modules, from the moment that a process has met each until its
 * symbols have been opened. Several threads may use it, each with its own view of the recording. */
#pragma once

#include <pthread.h>

#include "export/modules/module_search.h"
#include "export/recording/file.h"
#include "symbolize/base/index.h"
#include "symbolize/base/vec.h"
#include "symbolize/symbolize.h"

/* A zeroed one is empty. */
struct module_files {
    pthread_mutex_t lock;
    VEC(struct module_file {
        uint64_t entry; /* in the header */
        ref sighting;
        struct found_module found;
        bool was_held, was_searched_for, is_deferred;
        bool is_copy, is_known_deleted;
        bool is_kept; /* for good, since the symbols are read through its descriptor */
    })
    all;
    struct map by_entry;
    VEC(ref) unanswered; /* oldest first */
    ref newest_seen;
    struct spare_files spares; /* only the watcher has any, and it never frees them */
    struct lasting_mounts mounts;
    uint64_t copied_bytes;
    int held_count;
};

struct opened_module {
    char *path, *build_id;
    char *mapped_path; /* what the kernel calls the file, or NULL */
    struct symbol_module *symbols;
    bool is_refused; /* its path leads to another file, which only its stamp could tell */
};

/* For the watcher: gets hold of the new modules' files, and lets their processes go on. */
void module_files_answer(struct module_files *files, struct recording_file *file);

/* For the watcher, every so often. */
void module_files_keep_spares(struct module_files *files, const struct recording_file *file);

/* For the watcher: whether a new module waits, while several that we hold have been deleted since
 * module_files_deleted_inode last saw them. */
bool module_files_pile_up(struct module_files *files, const struct recording_file *file);

/* The inode of a module's file, if that is deleted but we or `symbols` have it open; otherwise 0.
 */
uint64_t module_files_deleted_inode(struct module_files *files, uint64_t entry,
                                    const struct symbol_module *symbols);

/* Closes that file and `symbols`. Returns new ones, which answer from as much of a copy as there is
 * room for. */
struct symbol_module *module_files_let_go(struct module_files *files,
                                          const struct recording_file *file, uint64_t entry,
                                          struct symbol_module *symbols);

/* Whether to open the module only once it is needed: the program may want to unmount its file. */
bool module_files_defers(struct module_files *files, const struct recording_file *file,
                         uint64_t entry);

/* The caller owns the result. */
struct opened_module module_files_open(struct module_files *files,
                                       const struct recording_file *file, uint64_t entry);

void module_files_free(struct module_files *files);
