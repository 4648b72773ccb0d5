#include "unwind/object.h"

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>
#include <sys/auxv.h>

/* Weak, so that the library needs libc alone and not the loader by name. */
#pragma weak _r_debug
#ifdef DLFO_STRUCT_HAS_EH_DBASE
#pragma weak _dl_find_object
#endif

struct search {
    uintptr_t address;
    struct unwind_object *object;
};

enum { MAX_LASTING = 512 };

/* Aligned, which sorts it among the large variables that few processes touch. */
static struct dl_phdr_info lasting[MAX_LASTING] __attribute__((aligned(64)));
static unsigned lasting_count;

/* Up to the module, the list stands still: the loader's lock is held, or the module is lasting. */
static struct link_map *link_map_with_dynamic_section(uintptr_t dynamic)
{
    struct link_map *map = _r_debug.r_map;
    while (map && (uintptr_t)map->l_ld != dynamic)
        map = map->l_next;
    return map;
}

static int match_module(struct dl_phdr_info *module, size_t size, void *argument)
{
    (void)size;
    struct search *search = argument;
    struct unwind_object object = {.start = UINTPTR_MAX};
    uintptr_t dynamic = 0;
    /* The kernel maps the loader, and gives the room between its segments to other modules. */
    bool has_gaps = &_r_debug && module->dlpi_addr == _r_debug.r_ldbase;
    for (unsigned i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_GNU_EH_FRAME) {
            object.eh_frame_hdr = (const void *)start;
        } else if (segment->p_type == PT_DYNAMIC) {
            dynamic = start;
        } else if (segment->p_type == PT_LOAD) {
            /* These come in ascending order. */
            if (start < object.start)
                object.start = start;
            if (!has_gaps || start <= search->address)
                object.end = start + segment->p_memsz;
        }
    }
    if (search->address < object.start || search->address >= object.end)
        return 0;
    object.link_map = link_map_with_dynamic_section(dynamic);
    *search->object = object;
    return object.link_map != NULL;
}

static int remember_module(struct dl_phdr_info *module, size_t size, void *wanted_count)
{
    (void)size;
    if (lasting_count >= *(unsigned *)wanted_count)
        return 1;
    lasting[lasting_count++] = (struct dl_phdr_info){.dlpi_addr = module->dlpi_addr,
                                                     .dlpi_phdr = module->dlpi_phdr,
                                                     .dlpi_phnum = module->dlpi_phnum};
    return lasting_count == MAX_LASTING;
}

bool unwind_needs_loaders_lock(void)
{
#ifdef DLFO_STRUCT_HAS_EH_DBASE
    return !_dl_find_object;
#else
    return true;
#endif
}

void unwind_remember_lasting_objects(unsigned count)
{
    if (unwind_needs_loaders_lock())
        dl_iterate_phdr(remember_module, &count);
}

bool unwind_search_objects(uintptr_t address, struct unwind_object *object)
{
    struct search search = {address, object};
    for (unsigned i = 0; i < lasting_count; i++)
        if (match_module(&lasting[i], 0, &search))
            return true;
    return dl_iterate_phdr(match_module, &search) != 0;
}

bool unwind_find_object(uintptr_t address, struct unwind_object *object)
{
#ifdef DLFO_STRUCT_HAS_EH_DBASE
    if (_dl_find_object) {
        struct dl_find_object found;
        if (_dl_find_object((void *)address, &found) != 0)
            return false;
        *object = (struct unwind_object){.start = (uintptr_t)found.dlfo_map_start,
                                         .end = (uintptr_t)found.dlfo_map_end,
                                         .link_map = found.dlfo_link_map,
                                         .eh_frame_hdr = found.dlfo_eh_frame};
        return true;
    }
#endif
    return unwind_search_objects(address, object);
}

const ElfW(Phdr) * unwind_object_segments(const struct unwind_object *object, size_t *count)
{
    enum { PAGE_BYTES = 4096 };
    /* A program may be mapped with gaps, and then `start` is only that of one segment. */
    if (&_r_debug ? object->link_map == _r_debug.r_map : !*object->link_map->l_name) {
        *count = getauxval(AT_PHNUM);
        return (const void *)getauxval(AT_PHDR);
    }
    const ElfW(Ehdr) *header = (const void *)object->start;
    bool is_loaded = memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
                     header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) <= PAGE_BYTES;
    *count = is_loaded ? header->e_phnum : 0;
    return (const void *)(object->start + (is_loaded ? header->e_phoff : 0));
}

struct unwind_range unwind_object_segment_at(const struct unwind_object *object, uintptr_t address,
                                             unsigned flags)
{
    size_t count;
    const ElfW(Phdr) *segments = unwind_object_segments(object, &count);
    for (size_t i = 0; i < count; i++) {
        struct unwind_range range = unwind_object_range(object, &segments[i]);
        if (segments[i].p_type == PT_LOAD && (segments[i].p_flags & flags) == flags &&
            address >= range.start && address < range.end)
            return range;
    }
    return (struct unwind_range){0};
}

bool unwind_object_is_loader(const struct unwind_object *object)
{
    return &_r_debug && object->start == _r_debug.r_ldbase;
}

static bool has_go_note(struct unwind_range notes, size_t alignment)
{
    for (uintptr_t at = notes.start; at + sizeof(ElfW(Nhdr)) + sizeof "Go" <= notes.end;) {
        const ElfW(Nhdr) *note = (const void *)at;
        if (note->n_namesz >= sizeof "Go" && memcmp(note + 1, "Go", sizeof "Go") == 0)
            return true;
        at += (sizeof *note + note->n_namesz + alignment - 1) & -alignment;
        at += (note->n_descsz + alignment - 1) & -alignment;
    }
    return false;
}

bool unwind_object_is_go(const struct unwind_object *object)
{
    size_t count;
    const ElfW(Phdr) *segments = unwind_object_segments(object, &count);
    for (size_t i = 0; i < count; i++) {
        struct unwind_range notes = unwind_object_range(object, &segments[i]);
        if (segments[i].p_type == PT_NOTE &&
            unwind_object_segment_at(object, notes.start, PF_R).end >= notes.end &&
            has_go_note(notes, segments[i].p_align == 8 ? 8 : 4))
            return true;
    }
    return false;
}
