/* Finds files, by the rules that symbol_set_search sets. A file is only accepted if its build-id or
 * its CRC proves that it belongs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct elf_file;

/* Where to look, besides a module's own path and /usr/lib/debug. */
struct symbol_search {
    const char *sysroot;           /* put before every module's path; or NULL */
    const char *const *debug_dirs; /* folders of debug files or of unstripped copies */
    size_t debug_dir_count;
    bool debuginfod; /* as a last resort, ask the servers in DEBUGINFOD_URLS */
};

/* Copies `search`; NULL restores the defaults. Call it while no module is open. */
void symbol_set_search(const struct symbol_search *search);

/* Returns where a path of the traced machine is on this one. The caller frees it. */
char *search_local_path(const char *path);

/* Opens the debug file of the module at `path`, a path of the traced machine. `module` is the
 * module's own file, and may be closed. */
bool search_debug_file(struct elf_file *found, const char *path, const char *build_id,
                       const struct elf_file *module);

/* Opens the file into which dwz moved what `owner` shares with others. */
bool search_alt_file(struct elf_file *found, const char *link, const char *build_id,
                     const struct elf_file *owner);

/* Returns the folder that holds the file, with links resolved if it exists. For one of our
 * descriptors it is where the file was, or what a memfd's name says. The caller frees it. */
char *search_real_folder(const char *path);
