#include "preload/stacks/references.h"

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

size_t references_count(const struct link_map *module,
                        bool (*test)(const struct reference *reference, void *context),
                        void *context)
{
    const ElfW(Sym) *symbols = real_dynamic_table(module, DT_SYMTAB);
    const char *strings = real_dynamic_table(module, DT_STRTAB);
    const struct relocations tables[] = {data_relocations(module), call_relocations(module)};
    size_t count = 0;
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
        for (const ElfW(Rela) *entry = tables[i].first; entry < tables[i].end; entry++) {
            int type = (int)ELF64_R_TYPE(entry->r_info);
            uint32_t symbol = ELF64_R_SYM(entry->r_info);
            if (!symbol || (type != CALL_SLOT && type != ADDRESS_SLOT && type != POINTER))
                continue;
            struct reference reference = {.module = module,
                                          .name = strings + symbols[symbol].st_name,
                                          .symbol = symbol,
                                          .is_call = type == CALL_SLOT,
                                          .is_variable = type == POINTER,
                                          .is_undefined = symbols[symbol].st_shndx == SHN_UNDEF,
                                          .offset = entry->r_offset};
            memcpy(&reference.bound, (void *)(module->l_addr + entry->r_offset), sizeof(void *));
            count += test(&reference, context);
        }
    return count;
}

const char *reference_version(const struct reference *reference)
{
    const ElfW(Half) *versions = real_dynamic_table(reference->module, DT_VERSYM);
    const char *strings = real_dynamic_table(reference->module, DT_STRTAB);
    unsigned number = versions ? versions[reference->symbol] & VERSION_NUMBER : 0;
    for (const ElfW(Verneed) *file = real_dynamic_table(reference->module, DT_VERNEED); file;
         file = file->vn_next ? (const void *)((const char *)file + file->vn_next) : NULL) {
        const ElfW(Vernaux) *version = (const void *)((const char *)file + file->vn_aux);
        for (unsigned i = 0; i < file->vn_cnt; i++) {
            if ((version->vna_other & VERSION_NUMBER) == number)
                return strings + version->vna_name;
            version = (const void *)((const char *)version + version->vna_next);
        }
    }
    return NULL;
}

static bool in_segment(const struct unwind_object *object, unsigned type, uintptr_t offset,
                       uintptr_t step)
{
    size_t count;
    const ElfW(Phdr) *segments = unwind_object_segments(object, &count);
    for (size_t i = 0; i < count; i++) {
        const ElfW(Phdr) *segment = &segments[i];
        if (segment->p_type == type && (type != PT_LOAD || (segment->p_flags & PF_W)) &&
            offset >= (segment->p_vaddr & -step) &&
            offset < ((segment->p_vaddr + segment->p_memsz) & -step))
            return true;
    }
    return false;
}

/* The loader has made the whole pages of PT_GNU_RELRO read-only. */
bool references_store(const struct unwind_object *object, uintptr_t offset, void *function)
{
    uintptr_t page = sys_page_bytes(), address = object->link_map->l_addr + offset;
    bool is_sealed = in_segment(object, PT_GNU_RELRO, offset, page);
    if (address % sizeof function || !in_segment(object, PT_LOAD, offset, 1) ||
        (is_sealed && SYS(mprotect, address & -page, page, PROT_READ | PROT_WRITE) < 0))
        return false;
    *(void **)address = function;
    if (is_sealed)
        SYS(mprotect, address & -page, page, PROT_READ);
    return true;
}

struct rebinding {
    const struct unwind_object *object;
    void *(*choose)(const struct reference *reference);
    struct unwind_range sealed;
    bool is_open;
};

/* Returns true on failure. The program may be storing to its variable at this moment. */
static bool rebind(const struct reference *reference, void *context)
{
    struct rebinding *rebinding = context;
    struct unwind_range sealed = rebinding->sealed;
    void *function = rebinding->choose(reference), *bound = reference->bound;
    uintptr_t address = reference->module->l_addr + reference->offset;
    if (!function)
        return false;
    if (address % sizeof function || !in_segment(rebinding->object, PT_LOAD, reference->offset, 1))
        return true;
    if (address >= sealed.start && address < sealed.end && !rebinding->is_open &&
        !(rebinding->is_open =
              SYS(mprotect, sealed.start, sealed.end - sealed.start, PROT_READ | PROT_WRITE) == 0))
        return true;
    atomic_compare_exchange_strong((void *_Atomic *)address, &bound, function);
    return false;
}

bool references_rebind(const struct unwind_object *object,
                       void *(*choose)(const struct reference *reference))
{
    struct rebinding rebinding = {.object = object, .choose = choose};
    struct unwind_range *sealed = &rebinding.sealed;
    size_t count;
    for (const ElfW(Phdr) *segment = unwind_object_segments(object, &count); count--; segment++)
        if (segment->p_type == PT_GNU_RELRO)
            *sealed = unwind_object_range(object, segment);
    sealed->start &= -sys_page_bytes();
    sealed->end &= -sys_page_bytes();
    size_t failures = references_count(object->link_map, rebind, &rebinding);
    if (rebinding.is_open)
        SYS(mprotect, sealed->start, sealed->end - sealed->start, PROT_READ);
    return !failures;
}

bool references_replace_symbols(const struct unwind_object *object, const ElfW(Sym) * symbols)
{
    const struct link_map *module = object->link_map;
    const char *table = real_dynamic_table(module, DT_SYMTAB);
    const ElfW(Dyn) *entry = module->l_ld;
    while (entry->d_tag != DT_SYMTAB)
        entry++;
    return references_store(object, (uintptr_t)&entry->d_un.d_ptr - module->l_addr,
                            (char *)entry->d_un.d_ptr + ((const char *)symbols - table));
}
