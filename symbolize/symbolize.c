#include "symbolize/symbolize.h"

#include <errno.h>
#include <sys/resource.h>

#include "symbolize/base/memory.h"
#include "symbolize/debug_info.h"
#include "symbolize/search.h"
#include "symbolize/symbols.h"

/* Left for the rest of the command, and for debug files while they are read. */
enum { SPARE_DESCRIPTORS = 32 };

struct symbol_module {
    char *path, *build_id;
    enum symbol_status status;
    struct elf_file file, debug_file;
    bool searched, symbols_loaded, debug_info_loaded;
    bool lost_lines; /* they were unloaded, and their file is gone */
    bool ran_short[SYMBOL_LINES + 1];
    enum debug_trouble trouble;
    struct symbols symbols;
    struct debug_info *debug_info;
};

static struct elf_file *debug_file_of(struct symbol_module *module)
{
    if (!module->searched)
        search_debug_file(&module->debug_file, module->path, module->build_id, &module->file);
    module->searched = true;
    return &module->debug_file;
}

/* Descriptors are handed out lowest first, so a high one means that few are left. */
static bool may_keep_descriptor(int fd)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || (rlim_t)fd + SPARE_DESCRIPTORS < limit.rlim_cur)
        return true;
    limit.rlim_cur = limit.rlim_max;
    return (rlim_t)fd + SPARE_DESCRIPTORS < limit.rlim_cur && setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

static void release_descriptors(struct symbol_module *module)
{
    elf_file_park(&module->debug_file);
    if (module->debug_info_loaded || module->file.fd < 0 || !module->file.has_dwarf ||
        !may_keep_descriptor(module->file.fd))
        elf_file_park(&module->file);
}

static bool needs_debug_files_symbols(const struct symbol_module *module)
{
    return !module->file.has_symtab || module->file.changed;
}

/* libelf takes a section that it has no memory for as a missing one. */
static struct symbols *symbols_of(struct symbol_module *module)
{
    if (module->symbols_loaded)
        return &module->symbols;
    module->symbols_loaded = true;
    errno = 0;
    symbols_add_file(&module->symbols, &module->file);
    module->ran_short[SYMBOL_NAMES] = errno == ENOMEM;
    if (needs_debug_files_symbols(module))
        symbols_add_file(&module->symbols, debug_file_of(module));
    module->ran_short[SYMBOL_NAMES] |= errno == ENOMEM;
    symbols_sort(&module->symbols);
    release_descriptors(module);
    return &module->symbols;
}

static struct debug_info *debug_info_of(struct symbol_module *module)
{
    if (module->debug_info_loaded)
        return module->debug_info;
    module->debug_info_loaded = true;
    errno = 0;
    module->debug_info = debug_info_load(&module->file, &module->trouble);
    if (!module->debug_info && errno != ENOMEM)
        module->debug_info = debug_info_load(debug_file_of(module), &module->trouble);
    module->ran_short[SYMBOL_LINES] = errno == ENOMEM;
    release_descriptors(module);
    return module->debug_info;
}

struct symbol_module *symbol_module_open(const char *path, const char *build_id)
{
    char *local_path = search_local_path(path);
    struct symbol_module *module = symbol_module_open_from(local_path, path, build_id);
    free(local_path);
    return module;
}

struct symbol_module *symbol_module_open_from(const char *source, const char *path,
                                              const char *build_id)
{
    struct symbol_module *module = xcalloc(1, sizeof *module);
    module->status = elf_file_open(&module->file, source);
    if (module->status == SYMBOL_OK && *build_id && strcmp(build_id, module->file.build_id) != 0) {
        module->status = SYMBOL_REPLACED;
        elf_file_close(&module->file);
    }
    module->path = xstrdup(path);
    module->build_id = xstrdup(module->status == SYMBOL_OK ? module->file.build_id : build_id);
    /* Without a descriptor to hold on to, only names that are read now survive a deletion. */
    if (module->status == SYMBOL_OK && !may_keep_descriptor(module->file.fd))
        symbols_of(module);
    return module;
}

enum symbol_status symbol_module_status(const struct symbol_module *module)
{
    return module->file.changed ? SYMBOL_REPLACED : module->status;
}

bool symbol_module_is_executable(const struct symbol_module *module)
{
    return module->file.is_executable;
}

void symbol_module_close(struct symbol_module *module)
{
    if (!module)
        return;
    debug_info_free(module->debug_info);
    symbols_free(&module->symbols);
    elf_file_close(&module->debug_file);
    elf_file_close(&module->file);
    free(module->build_id);
    free(module->path);
    free(module);
}

bool symbol_module_defines(struct symbol_module *module, const char *const *prefixes)
{
    return symbols_include(symbols_of(module), prefixes);
}

bool symbol_module_exports(struct symbol_module *module, const char *name)
{
    return symbols_export(symbols_of(module), name);
}

bool symbol_module_has_python(const struct symbol_module *module)
{
    return module->file.has_python;
}

enum debug_trouble symbol_module_trouble(const struct symbol_module *module)
{
    return module->ran_short[SYMBOL_LINES] ? DEBUG_FINE : module->trouble;
}

uint64_t symbol_module_cost(struct symbol_module *module, enum symbol_detail detail)
{
    const struct elf_file *file = &module->file;
    if (detail == SYMBOL_NAMES ? module->symbols_loaded : module->debug_info_loaded)
        return 0;
    uint64_t bytes =
        detail == SYMBOL_NAMES
            ? file->symbol_bytes +
                  (needs_debug_files_symbols(module) ? debug_file_of(module)->symbol_bytes : 0)
        : file->has_dwarf && !file->changed ? file->dwarf_bytes
                                            : debug_file_of(module)->dwarf_bytes;
    elf_file_park(&module->debug_file);
    return bytes;
}

bool symbol_module_ran_short(const struct symbol_module *module, enum symbol_detail detail)
{
    return module->ran_short[detail];
}

void symbol_module_unload(struct symbol_module *module)
{
    bool had_lines = module->debug_info;
    debug_info_free(module->debug_info);
    module->debug_info = NULL;
    if (module->file.path && !elf_file_reopen(&module->file)) {
        module->lost_lines |= had_lines;
        return;
    }
    symbols_free(&module->symbols);
    module->symbols_loaded = module->debug_info_loaded = false;
    if (module->file.path && !may_keep_descriptor(module->file.fd))
        elf_file_park(&module->file);
}

int symbol_module_descriptor(const struct symbol_module *module)
{
    return module->file.path ? module->file.fd : -1;
}

size_t symbol_lookup_code(struct symbol_module *module, uint64_t address, enum symbol_detail detail,
                          struct symbol_frame *frames, size_t capacity)
{
    uint64_t offset;
    const char *symbol = symbols_find(symbols_of(module), SYMBOL_CODE, address, &offset);
    size_t count = 1;
    if (detail == SYMBOL_LINES && debug_info_of(module)) {
        count = debug_info_lookup(module->debug_info, address, symbol, frames, capacity);
        module->trouble = debug_info_trouble(module->debug_info);
    } else {
        module->ran_short[SYMBOL_LINES] |= detail == SYMBOL_LINES && module->lost_lines;
        frames[0] = (struct symbol_frame){.function = symbol};
    }
    if (!frames[count - 1].function)
        frames[count - 1].start = sizeless_start_of(&module->symbols.starts, address);
    return count;
}

const char *symbol_lookup_data(struct symbol_module *module, uint64_t address, uint64_t *offset)
{
    return symbols_find(symbols_of(module), SYMBOL_DATA, address, offset);
}
