#include "symbolize/search.h"

#include <limits.h>
#include <stdarg.h>
#include <unistd.h>

#include "symbolize/base/memory.h"
#include "symbolize/base/vec.h"
#include "symbolize/debuginfod.h"
#include "symbolize/elf_file.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

static struct {
    char *sysroot;
    VEC(char *) dirs; /* the user's, then the sysroot's own */
    bool debuginfod;
} settings;

/* What a candidate must be. */
struct wanted {
    struct elf_file *found;
    const char *build_id;
    const struct elf_file *module; /* NULL for an alt file */
};

void symbol_set_search(const struct symbol_search *search)
{
    free(settings.sysroot);
    VEC_EACH (dir, &settings.dirs)
        free(*dir);
    VEC_FREE(&settings.dirs);
    settings.sysroot = search && search->sysroot ? xstrdup(search->sysroot) : NULL;
    settings.debuginfod = search && search->debuginfod;
    for (size_t i = 0; search && i < search->debug_dir_count; i++)
        VEC_PUSH(&settings.dirs, xstrdup(search->debug_dirs[i]));
    if (settings.sysroot)
        VEC_PUSH(&settings.dirs, search_local_path(SYSTEM_DEBUG_DIR));
}

char *search_local_path(const char *path)
{
    if (!settings.sysroot || !*settings.sysroot)
        return xstrdup(path);
    return xasprintf("%s%s%s", settings.sysroot, *path == '/' ? "" : "/", path);
}

static char *folder_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? xstrndup(path, (size_t)(slash - path)) : xstrdup(".");
}

char *search_real_folder(const char *path)
{
    static const char descriptors[] = "/proc/self/fd/", copy[] = "/memfd:";
    char real[PATH_MAX] = "";
    if (strncmp(path, descriptors, strlen(descriptors)) == 0 &&
        readlink(path, real, sizeof real - 1) > 0)
        return folder_of(strncmp(real, copy, strlen(copy)) == 0 ? real + strlen(copy) : real);
    return folder_of(realpath(path, real) ? real : path);
}

static bool belongs(const struct wanted *wanted)
{
    const struct elf_file *file = wanted->found;
    const struct elf_file *module = wanted->module;
    /* A copy of the module itself has the right build-id, but must not end the search. */
    if (module && !file->has_dwarf && (!file->has_symtab || module->has_symtab))
        return false;
    if (*wanted->build_id && *file->build_id)
        return strcmp(wanted->build_id, file->build_id) == 0;
    return module && module->debuglink && elf_file_has_crc(file, module->debuglink_crc);
}

__attribute__((format(printf, 2, 3))) static bool try_path(const struct wanted *wanted,
                                                           const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *path = xvasprintf(format, arguments);
    va_end(arguments);
    bool found = elf_file_open(wanted->found, path) == SYMBOL_OK && belongs(wanted);
    if (!found)
        elf_file_close(wanted->found);
    free(path);
    return found;
}

/* The id comes from a recording, and goes into paths and URLs. */
static bool is_build_id(const char *text)
{
    size_t length = strspn(text, "0123456789abcdef");
    return length > 2 && length % 2 == 0 && !text[length];
}

/* `name` is what the file may be called, and `folder` where its module is. */
static bool try_dir(const struct wanted *wanted, const char *dir, const char *folder,
                    const char *name)
{
    const char *id = wanted->build_id;
    return (is_build_id(id) && try_path(wanted, "%s/.build-id/%.2s/%s.debug", dir, id, id + 2)) ||
           try_path(wanted, "%s/%s/%s", dir, folder, name) || try_path(wanted, "%s/%s", dir, name);
}

static bool try_dirs(const struct wanted *wanted, const char *folder, const char *name)
{
    VEC_EACH (dir, &settings.dirs)
        if (try_dir(wanted, *dir, folder, name))
            return true;
    return try_dir(wanted, SYSTEM_DEBUG_DIR, folder, name);
}

static bool try_debuglink(const struct wanted *wanted, const char *folder)
{
    const char *link = wanted->module->debuglink;
    if (!link)
        return false;
    char *beside = search_real_folder(wanted->module->path);
    bool found = try_path(wanted, "%s/%s", beside, link) ||
                 try_path(wanted, "%s/.debug/%s", beside, link) || try_dirs(wanted, folder, link);
    free(beside);
    return found;
}

static bool try_debuginfod(const struct wanted *wanted)
{
    if (!settings.debuginfod || !is_build_id(wanted->build_id))
        return false;
    char *path = debuginfod_download(wanted->build_id);
    bool found = path && try_path(wanted, "%s", path);
    free(path);
    return found;
}

bool search_debug_file(struct elf_file *found, const char *path, const char *build_id,
                       const struct elf_file *module)
{
    struct wanted wanted = {found, build_id, module};
    char *folder = folder_of(path);
    char *name = xasprintf("%s.debug", lbasename(path));
    bool success = try_dirs(&wanted, folder, name) || try_debuglink(&wanted, folder) ||
                   try_dirs(&wanted, folder, lbasename(path)) || try_debuginfod(&wanted);
    free(name);
    free(folder);
    return success;
}

bool search_alt_file(struct elf_file *found, const char *link, const char *build_id,
                     const struct elf_file *owner)
{
    struct wanted wanted = {found, build_id, NULL};
    char *beside = search_real_folder(owner->path);
    char *path = *link == '/' ? search_local_path(link) : xasprintf("%s/%s", beside, link);
    /* A debug package that was unpacked elsewhere still links into the system's folder. */
    const char *prefix = SYSTEM_DEBUG_DIR "/";
    char *folder = folder_of(strncmp(link, prefix, strlen(prefix)) ? link : link + strlen(prefix));
    bool success = try_path(&wanted, "%s", path) ||
                   try_path(&wanted, "%s/%s", beside, lbasename(link)) ||
                   try_dirs(&wanted, folder, lbasename(link)) || try_debuginfod(&wanted);
    free(folder);
    free(path);
    free(beside);
    return success;
}
