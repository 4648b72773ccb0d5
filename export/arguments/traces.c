#include "export/arguments/traces.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include "export/arguments/symbol_flags.h"
#include "export/base/progress.h"
#include "export/trace/resymbolize.h"
#include "symbolize/base/memory.h"

static bool ends_with(const char *name, const char *ending)
{
    return strlen(name) > strlen(ending) &&
           strcmp(name + strlen(name) - strlen(ending), ending) == 0;
}

struct newest {
    char *path;
    int64_t modified_ns;
};

static void look_in(const char *folder, const char *ending, struct newest *newest)
{
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        struct stat status;
        if (!ends_with(entry->d_name, ending) ||
            fstatat(dirfd(listing), entry->d_name, &status, 0) || !S_ISREG(status.st_mode) ||
            faccessat(dirfd(listing), entry->d_name, R_OK, 0))
            continue;
        int64_t ns = status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec;
        if (ns > newest->modified_ns) {
            newest->modified_ns = ns;
            free(newest->path);
            newest->path = strcmp(folder, ".") ? xasprintf("%s/%s", folder, entry->d_name)
                                               : xstrdup(entry->d_name);
        }
    }
    if (listing)
        closedir(listing);
}

char *newest_file(const char *const *folders, size_t count, const char *ending, struct error *error)
{
    struct newest newest = {NULL, INT64_MIN};
    for (size_t i = 0; i < count; i++)
        look_in(folders[i], ending, &newest);
    if (!newest.path)
        fail(error, "no %s file in %s%s", ending,
             strcmp(folders[0], ".") ? folders[0] : "the current folder",
             count > 1 ? " or the other temporary folders" : "");
    return newest.path;
}

char *trace_path(const char *given, struct error *error)
{
    return given ? xstrdup(given) : newest_file((const char *[]){"."}, 1, ".pftrace", error);
}

bool trace_load(const char *path, enum perfetto_parts parts, struct model *model,
                struct error *error)
{
    progress_show("reading the trace");
    model_init(model);
    bool read = perfetto_read(path, parts, model, error);
    if (!read) {
        model_free(model);
    } else if (symbol_flags_given()) {
        module_outcomes outcomes = resymbolize(model);
        VEC_FREE(&outcomes);
    }
    return read;
}
