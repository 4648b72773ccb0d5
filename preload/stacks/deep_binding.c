#include "preload/stacks/deep_binding.h"

#include <string.h>
#include <sys/mman.h>

#include "preload/base/real.h"

enum { VERSION_NUMBER = 0x7fff };

#if defined(__x86_64__)
enum { CALL_SLOT = R_X86_64_JUMP_SLOT, ADDRESS_SLOT = R_X86_64_GLOB_DAT, POINTER = R_X86_64_64 };
#elif defined(__aarch64__)
enum {
    CALL_SLOT = R_AARCH64_JUMP_SLOT,
    ADDRESS_SLOT = R_AARCH64_GLOB_DAT,
    POINTER = R_AARCH64_ABS64
};
#else
enum { CALL_SLOT = -1, ADDRESS_SLOT = -2, POINTER = -3 };
#endif

struct relocations {
    const ElfW(Rela) * first, *end;
};

struct module {
    const struct unwind_object *object;
    const ElfW(Sym) * symbols;
    const char *strings;
    const ElfW(Half) * versions;
    const ElfW(Verneed) * needs;
    const ElfW(Phdr) * segments;
    size_t segment_count;
};

/* Without the relative ones at the start, which are most. */
static struct relocations data_relocations(const struct link_map *map)
{
    const ElfW(Rela) *table = real_dynamic_table(map, DT_RELA);
    return table ? (struct relocations){table + real_dynamic_value(map, DT_RELACOUNT),
                                        table + real_dynamic_value(map, DT_RELASZ) / sizeof *table}
                 : (struct relocations){0};
}

static struct relocations call_relocations(const struct link_map *map)
{
    const ElfW(Rela) *table = real_dynamic_table(map, DT_JMPREL);
    return table && real_dynamic_value(map, DT_PLTREL) == DT_RELA
               ? (struct relocations){table,
                                      table + real_dynamic_value(map, DT_PLTRELSZ) / sizeof *table}
               : (struct relocations){0};
}

static bool is_deep(const struct link_map *map)
{
    const struct link_map *libc = real_glibc();
    void *past_us = libc ? real_find_in(libc, "__cxa_finalize", NULL) : NULL;
    struct relocations all = data_relocations(map);
    for (const ElfW(Rela) *entry = all.first; past_us && entry < all.end; entry++)
        if ((int)ELF64_R_TYPE(entry->r_info) == ADDRESS_SLOT &&
            *(void **)(map->l_addr + entry->r_offset) == past_us)
            return !real_is_hidden("__cxa_finalize");
    return false;
}

static const char *version_needed(const struct module *module, size_t symbol)
{
    unsigned number = module->versions ? module->versions[symbol] & VERSION_NUMBER : 0;
    for (const ElfW(Verneed) *file = module->needs; file;
         file = file->vn_next ? (const void *)((const char *)file + file->vn_next) : NULL) {
        const ElfW(Vernaux) *version = (const void *)((const char *)file + file->vn_aux);
        for (unsigned i = 0; i < file->vn_cnt; i++) {
            if ((version->vna_other & VERSION_NUMBER) == number)
                return module->strings + version->vna_name;
            version = (const void *)((const char *)version + version->vna_next);
        }
    }
    return NULL;
}

/* Before glibc 2.34, libpthread repeats some of libc's functions. Returns its copy, or NULL. */
static void *copy_in_libpthread(const char *name, const char *version)
{
    const struct link_map *map = real_first_object(), *libc = real_glibc();
    while (map && !strstr(map->l_name, "libpthread.so.0"))
        map = map->l_next;
    return map && libc && real_find_in(libc, name, version) ? real_find_in(map, name, version)
                                                            : NULL;
}

/* With one definition besides ours, the order of the loader's search cannot matter. */
static void *only_definition(const char *name, const char *version)
{
    void *only = NULL, *copy = copy_in_libpthread(name, version);
    for (const struct link_map *map = real_first_object(); map; map = map->l_next) {
        void *found = map->l_ld == _DYNAMIC ? NULL : real_find_in(map, name, version);
        if (!found || found == copy)
            continue;
        if (only)
            return NULL;
        only = found;
    }
    return only;
}

static bool in_segment(const struct module *module, unsigned type, uintptr_t offset, uintptr_t step)
{
    for (size_t i = 0; i < module->segment_count; i++) {
        const ElfW(Phdr) *segment = &module->segments[i];
        if (segment->p_type == type && (type != PT_LOAD || (segment->p_flags & PF_W)) &&
            offset >= (segment->p_vaddr & -step) &&
            offset < ((segment->p_vaddr + segment->p_memsz) & -step))
            return true;
    }
    return false;
}

/* The loader has made the whole pages of PT_GNU_RELRO read-only. */
static bool store(const struct module *module, uintptr_t offset, void *hook)
{
    uintptr_t page = sys_page_bytes(), address = module->object->link_map->l_addr + offset;
    bool is_sealed = in_segment(module, PT_GNU_RELRO, offset, page);
    if (address % sizeof hook || !in_segment(module, PT_LOAD, offset, 1) ||
        (is_sealed && SYS(mprotect, address & -page, page, PROT_READ | PROT_WRITE) < 0))
        return false;
    *(void **)address = hook;
    if (is_sealed)
        SYS(mprotect, address & -page, page, PROT_READ);
    return true;
}

/* C++'s new and delete reach malloc and free, and the rest are ours for other reasons. */
static bool needs_no_hook(const char *name)
{
    return strncmp(name, "_Z", 2) == 0 || strcmp(name, "__cxa_finalize") == 0 ||
           strcmp(name, "__asan_default_options") == 0;
}

static bool mend_reference(const struct module *module, const ElfW(Rela) * entry, bool may_change)
{
    int type = (int)ELF64_R_TYPE(entry->r_info);
    size_t symbol = ELF64_R_SYM(entry->r_info);
    if (!symbol || (type != CALL_SLOT && type != ADDRESS_SLOT && type != POINTER))
        return true;
    const char *name = module->strings + module->symbols[symbol].st_name;
    const char *version = version_needed(module, symbol);
    void *hook = real_find_in(real_own_object(), name, version), *bound;
    memcpy(&bound, (void *)(module->object->link_map->l_addr + entry->r_offset), sizeof bound);
    if (!hook || bound == hook || needs_no_hook(name))
        return true;
    void *function = may_change ? only_definition(name, version) : NULL;
    bool is_lazy = type == CALL_SLOT && (uintptr_t)bound >= module->object->start &&
                   (uintptr_t)bound < module->object->end &&
                   module->symbols[symbol].st_shndx == SHN_UNDEF;
    bool is_same = bound == function || (bound && bound == copy_in_libpthread(name, version));
    return function && (is_same || is_lazy) && store(module, entry->r_offset, hook);
}

static struct module tables_of(const struct link_map *map)
{
    return (struct module){.symbols = real_dynamic_table(map, DT_SYMTAB),
                           .strings = real_dynamic_table(map, DT_STRTAB),
                           .versions = real_dynamic_table(map, DT_VERSYM),
                           .needs = real_dynamic_table(map, DT_VERNEED)};
}

static NOINLINE bool mend(const struct unwind_object *object)
{
    const struct link_map *map = object->link_map;
    struct module module = tables_of(map);
    module.object = object;
    module.segments = unwind_object_segments(object, &module.segment_count);
    /* Beside another allocator, some of our hooks would hand it this module's blocks. */
    bool may_change = only_definition("malloc", NULL), whole = true;
    const struct relocations tables[] = {data_relocations(map), call_relocations(map)};
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
        for (const ElfW(Rela) *entry = tables[i].first; entry < tables[i].end; entry++)
            whole &= mend_reference(&module, entry, may_change);
    return whole;
}

bool deep_binding_mend(const struct unwind_object *object)
{
    return !is_deep(object->link_map) || mend(object);
}

static bool leads_past_hook(const struct module *module, const struct link_map *map,
                            const ElfW(Rela) * entry)
{
    int type = (int)ELF64_R_TYPE(entry->r_info);
    if (type != CALL_SLOT && type != ADDRESS_SLOT)
        return false;
    const char *name = module->strings + module->symbols[ELF64_R_SYM(entry->r_info)].st_name;
    return real_find_in(real_own_object(), name, NULL) && !needs_no_hook(name) &&
           *(void **)(map->l_addr + entry->r_offset) == real_find_in(real_glibc(), name, NULL) &&
           !real_is_hidden(name);
}

bool deep_binding_was_missed(const struct link_map *map)
{
    if (real_dynamic_value(map, DT_INIT) && !real_is_hidden("__gmon_start__"))
        return false;
    struct module module = tables_of(map);
    const struct relocations tables[] = {data_relocations(map), call_relocations(map)};
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
        for (const ElfW(Rela) *entry = tables[i].first; entry < tables[i].end; entry++)
            if (leads_past_hook(&module, map, entry))
                return true;
    return false;
}
