#include "export/arguments/symbol_flags.h"

#include <errno.h>
#include <sys/stat.h>

#include "symbolize/symbolize.h"

enum { SYSROOT, DEBUG_DIR, DEBUGINFOD };

const struct flag symbol_flags[] = {
    [SYSROOT] = {"sysroot", 0, "DIR", "Name frames from this copy of the traced machine's files."},
    [DEBUG_DIR] = {"debug-dir", 0, "DIR",
                   "Name frames from debug files or unstripped copies here; repeatable."},
    [DEBUGINFOD] = {"debuginfod", 0, NULL, "Name frames from the servers in DEBUGINFOD_URLS."},
    {0}};

static bool given;

static bool check_folder(const struct given_flag *flag, struct error *error)
{
    struct stat status;
    int cause = stat(flag->value, &status) ? errno : S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
    return !cause || fail(error, "--%s %s: %s", flag->flag->name, flag->value, strerror(cause));
}

bool symbol_flags_apply(const struct arguments *arguments, struct error *error)
{
    struct symbol_search search = {.sysroot = flag_value(arguments, symbol_flags[SYSROOT].name),
                                   .debuginfod =
                                       flag_value(arguments, symbol_flags[DEBUGINFOD].name)};
    const char *problem = search.debuginfod ? symbol_debuginfod_problem() : NULL;
    bool good = !problem || fail(error, "--debuginfod cannot work: %s", problem);
    VEC(const char *) dirs = {0};
    VEC_EACH (flag, &arguments->flags) {
        bool is_debug_dir = strcmp(flag->flag->name, symbol_flags[DEBUG_DIR].name) == 0;
        if (is_debug_dir)
            VEC_PUSH(&dirs, flag->value);
        if (good && (is_debug_dir || flag->value == search.sysroot))
            good = check_folder(flag, error);
    }
    search.debug_dirs = dirs.items;
    search.debug_dir_count = dirs.count;
    symbol_set_search(&search);
    given = search.sysroot || search.debuginfod || dirs.count;
    VEC_FREE(&dirs);
    return good;
}

bool symbol_flags_given(void)
{
    return given;
}
