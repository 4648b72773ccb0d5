#include "export/attach/target.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <unistd.h>

#include "export/attach/obstacles.h"
#include "export/proc/files.h"
#include "export/proc/maps.h"
#include "preload/format/attaching.h"
#include "symbolize/base/memory.h"
#include "symbolize/base/text.h"

#define START_INSTEAD "start the program with `libtrace run`"

enum { STARTING_TRIES = 50, STARTING_GAP_US = 20000 };

bool target_read(const struct target *target, uint64_t address, void *data, size_t bytes)
{
    return pread(target->memory, data, bytes, (off_t)address) == (ssize_t)bytes;
}

bool target_write(const struct target *target, uint64_t address, const void *data, size_t bytes)
{
    return pwrite(target->memory, data, bytes, (off_t)address) == (ssize_t)bytes;
}

bool target_lives(const struct target *target)
{
    return target_read(target, target->loader_locks, &(char){0}, 1);
}

static struct target_module *module_at(const struct target *target, uint64_t address)
{
    VEC_EACH (module, &target->modules)
        if (address >= module->start && address < module->end)
            return module;
    return NULL;
}

enum module_role target_role_at(const struct target *target, uint64_t address)
{
    const struct target_module *module = module_at(target, address);
    return module ? module->role : ROLE_PROGRAM;
}

/* ---- Modules ---- */

static void list_modules(struct target *target)
{
    struct proc_maps maps;
    struct target_module next = {0};
    proc_maps_open(&maps, target->thread, MAPS_PLAIN);
    for (struct proc_mapping mapping; proc_maps_next(&maps, &mapping);) {
        struct target_module *last = target->modules.count ? VEC_LAST(&target->modules) : NULL;
        if (!mapping.inode && strcmp(mapping.name, "[vdso]") != 0)
            continue;
        if (!mapping.offset) {
            next = (struct target_module){.start = mapping.start, .inode = mapping.inode};
            snprintf(next.path, sizeof next.path, "%s", mapping.name);
        }
        if (mapping.inode != next.inode)
            continue;
        next.end = mapping.end;
        if (last && last->start == next.start)
            last->end = next.end;
        else if (mapping.is_executable)
            VEC_PUSH(&target->modules, next);
    }
    proc_maps_close(&maps);
}

/* Whoever owns the folder may have put anything there, such as a device. */
static int open_if_mapped(char *path, uint64_t inode)
{
    struct stat status;
    int place = open(path, O_PATH | O_CLOEXEC), fd = -1;
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", place);
    if (fstat(place, &status) == 0 && S_ISREG(status.st_mode) &&
        proc_same_inode(status.st_ino, inode))
        fd = open(link, O_RDONLY | O_CLOEXEC);
    close(place);
    free(path);
    return fd;
}

/* A file that is gone, as after an upgrade, is read from the process's memory like the vDSO. */
static int find_elf(Dwfl_Module *known, void **context, const char *name, Dwarf_Addr start,
                    char **file_name, Elf **elf)
{
    const struct target *target = *context;
    uint64_t inode = module_at(target, start)->inode;
    int fd = open_if_mapped(xasprintf("/proc/%d/root%s", target->thread, name), inode);
    if (fd >= 0 || (fd = open_if_mapped(xstrdup(name), inode)) >= 0)
        return fd;
    char in_memory[32];
    snprintf(in_memory, sizeof in_memory, "[vdso: %d]", target->thread);
    return dwfl_linux_proc_find_elf(known, context, in_memory, start, file_name, elf);
}

static int find_no_debuginfo(Dwfl_Module *known, void **context, const char *name, Dwarf_Addr start,
                             const char *file_name, const char *link, GElf_Word sum, char **found)
{
    (void)known, (void)context, (void)name, (void)start, (void)file_name, (void)link, (void)sum;
    *found = NULL;
    return -1;
}

static void report_modules(struct target *target)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = find_elf,
                                             .find_debuginfo = find_no_debuginfo};
    target->dwfl = dwfl_begin(&callbacks);
    VEC_EACH (module, &target->modules) {
        void **context;
        if (dwfl_module_info(
                dwfl_report_module(target->dwfl, module->path, module->start, module->end),
                &context, NULL, NULL, NULL, NULL, NULL, NULL))
            *context = target;
    }
    dwfl_report_end(target->dwfl, NULL, NULL);
    dwfl_linux_proc_attach(target->dwfl, target->thread, true);
}

/* ---- Symbols ---- */

struct exports {
    uint64_t symbols[TARGET_SYMBOL_COUNT], loader_bytes;
    bool is_libc, is_libtrace, has_malloc;
};

/* In a full table of symbols, a name may have its version after it. */
static bool is_named(const char *name, const char *wanted)
{
    return starts_with(name, wanted) && (!name[strlen(wanted)] || name[strlen(wanted)] == '@');
}

static struct exports exports_of(Dwfl_Module *known)
{
#define NAME_OF(name) #name,
    static const char *const names[] = {TARGET_SYMBOLS(NAME_OF)};
    struct exports exports = {0};
    int count = dwfl_module_getsymtab(known);
    for (int i = dwfl_module_getsymtab_first_global(known); i >= 0 && i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name = dwfl_module_getsym_info(known, i, &symbol, &address, NULL, NULL, NULL);
        if (!name || symbol.st_shndx == SHN_UNDEF)
            continue;
        exports.is_libc |= is_named(name, "gnu_get_libc_version");
        exports.is_libtrace |= is_named(name, "libtrace_abi_version");
        exports.has_malloc |= is_named(name, "malloc");
        if (is_named(name, names[SYMBOL__rtld_global]))
            exports.loader_bytes = symbol.st_size;
        for (size_t wanted = 0; wanted < ARRAY_SIZE(names); wanted++)
            if (*name == *names[wanted] && is_named(name, names[wanted]))
                exports.symbols[wanted] =
                    GELF_ST_TYPE(symbol.st_info) == STT_TLS ? symbol.st_value : address;
    }
    return exports;
}

/* While we are attached, libc's table of symbols in memory is not its file's. If that file is gone,
 * only what an earlier look has found will do. A forked child has the same. */
static struct exports known_exports(const struct target_module *module, Dwfl_Module *known)
{
    static VEC(struct remembered {
        uint64_t start, inode;
        struct exports exports;
    }) all;
    VEC_EACH (earlier, &all)
        if (earlier->start == module->start && earlier->inode == module->inode)
            return earlier->exports;
    VEC_PUSH(&all, (struct remembered){module->start, module->inode, exports_of(known)});
    return VEC_LAST(&all)->exports;
}

static bool is_executable(Dwfl_Module *known)
{
    GElf_Addr bias;
    Elf *elf = dwfl_module_getelf(known, &bias);
    GElf_Phdr segment;
    for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_INTERP)
            return true;
    return false;
}

static bool is_recursive(const pthread_mutex_t *mutex)
{
    return mutex->__data.__kind == PTHREAD_MUTEX_RECURSIVE_NP && !mutex->__data.__list.__next;
}

/* The layout of the loader's variables is private, but only here do two such mutexes adjoin. */
static uint64_t find_loader_locks(const struct target *target, uint64_t start, uint64_t bytes)
{
    pthread_mutex_t pair[2];
    for (uint64_t at = start; at + sizeof pair <= start + bytes; at += sizeof at)
        if (target_read(target, at, pair, sizeof pair) && is_recursive(&pair[0]) &&
            is_recursive(&pair[1]))
            return at;
    return 0;
}

/* Each namespace of dlmopen has a libc of its own. The program's was mapped first, and so is the
 * highest. */
static void take_symbols(struct target *target, const struct exports *exports)
{
    for (int i = 0; i < TARGET_SYMBOL_COUNT; i++)
        if (exports->symbols[i])
            target->symbols[i] = exports->symbols[i];
}

/* Returns false for a preloaded libtrace. */
static bool examine(struct target *target, struct target_module *module)
{
    Dwfl_Module *known = dwfl_addrmodule(target->dwfl, module->start);
    struct exports exports = known_exports(module, known);
    const char *name = lbasename(module->path);
    GElf_Addr bias;
    dwfl_module_eh_cfi(known, &bias); /* now, and not while a thread is stopped */
    if (starts_with(module->path, "/memfd:" ATTACHED_LIBRARY)) {
        Elf64_Ehdr header = {0};
        target_read(target, module->start, &header, sizeof header);
        target->entry = module->start + header.e_entry;
        module->role = ROLE_LIBTRACE;
    } else if (exports.loader_bytes) {
        target->loader_locks =
            find_loader_locks(target, exports.symbols[SYMBOL__rtld_global], exports.loader_bytes);
        module->role = ROLE_LOADER;
    } else if (exports.is_libc || starts_with(name, "libpthread") || !module->inode) {
        module->role = ROLE_LIBC;
    } else if (exports.is_libtrace) {
        return false;
    } else if (exports.has_malloc && is_executable(known)) {
        target->has_own_malloc = true;
    } else if (exports.has_malloc) {
        module->role = ROLE_ALLOCATOR;
    }
    if (module->role == ROLE_LIBC || module->role == ROLE_LOADER)
        take_symbols(target, &exports);
    return true;
}

static bool check_linking(const struct target *target, struct error *error)
{
    VEC_EACH (module, &target->modules) {
        unsigned char identity[EI_NIDENT] = {0};
        target_read(target, module->start, identity, sizeof identity);
        if (strstr(module->path, "-musl"))
            return fail(error, "it is linked with musl; libtrace needs a build for glibc");
        if (!module->inode && identity[EI_CLASS] == ELFCLASS32)
            return fail(error, "it is a 32-bit program; libtrace needs a 64-bit build");
    }
    if (!target->symbols[SYMBOL__rtld_global])
        return fail(error, "it is statically linked; libtrace needs a build that uses glibc's "
                           "shared library");
    return target->loader_locks ||
           fail(error, "its loader is not one that we know; " START_INSTEAD);
}

static bool survey(struct target *target, pid_t pid, struct error *error)
{
    struct proc_maps maps;
    proc_maps_open(&maps, pid, MAPS_PLAIN);
    *target = (struct target){.pid = pid, .thread = maps.thread ? maps.thread : pid};
    proc_maps_close(&maps);
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/mem", target->thread);
    if ((target->memory = open(path, O_RDWR | O_CLOEXEC)) < 0)
        return obstacles_explain_denial(pid, error);
    list_modules(target);
    report_modules(target);
    VEC_EACH (module, &target->modules)
        if (!examine(target, module))
            return fail(error, "it was started with libtrace; use `libtrace snapshot %d`", pid);
    return check_linking(target, error);
}

/* A program that has only just been executed has no libc yet. */
static void await_libc(pid_t pid)
{
    for (int tries = 0; tries < STARTING_TRIES; tries++) {
        struct proc_maps maps;
        bool has_loader = false, has_libc = false;
        proc_maps_open(&maps, pid, MAPS_PLAIN);
        for (struct proc_mapping mapping; proc_maps_next(&maps, &mapping);) {
            has_loader |= starts_with(lbasename(mapping.name), "ld-");
            has_libc |= mapping.is_executable && starts_with(lbasename(mapping.name), "libc");
        }
        proc_maps_close(&maps);
        if (has_libc || !has_loader)
            return;
        usleep(STARTING_GAP_US);
    }
}

bool target_open(struct target *target, pid_t pid, struct error *error)
{
    const uint64_t *symbols = target->symbols;
    await_libc(pid);
    return survey(target, pid, error) &&
           ((symbols[SYMBOL_syscall] && symbols[SYMBOL___errno_location] &&
             (symbols[SYMBOL_dlopen] || symbols[SYMBOL___libc_dlopen_mode])) ||
            fail(error, "it is still loading, or its libc is not one that we know; try again, "
                        "or " START_INSTEAD));
}

void target_close(struct target *target)
{
    dwfl_end(target->dwfl);
    VEC_FREE(&target->modules);
    if (target->pid && target->memory >= 0)
        close(target->memory);
    *target = (struct target){.memory = -1};
}
