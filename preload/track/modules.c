#include "preload/track/modules.h"

#include <string.h>
#include <sys/auxv.h>

#include "preload/base/real.h"
#include "preload/format/text.h"
#include "preload/recording/names.h"
#include "preload/track/blocks.h"
#include "unwind/object.h"
#include "unwind/unwind.h"

enum {
    KNOWN_MODULES = 512,
    KNOWN_PROBES = 16,
    FIRST_NUMBERS = 256, /* numbers start here, so that a small tree touches one page of them */
    MAX_BUILD_ID_BYTES = 64,
    MODULE_PATH_BYTES = 512,
};

_Static_assert((int)UNWIND_ENDED_EARLY == PLACE_ENDED_EARLY, "it passes as a bare address");

/* Each entry is a link_map's address below its module's number, like a place. */
struct known_modules {
    _Atomic uint64_t entries[KNOWN_MODULES];
};

static ref intern_build_id_in(const ElfW(Phdr) * segment, uintptr_t bias)
{
    size_t padding = segment->p_align == 8 ? 7 : 3;
    const char *note = (const char *)(bias + segment->p_vaddr), *end = note + segment->p_memsz;
    while (note + sizeof(ElfW(Nhdr)) <= end) {
        const ElfW(Nhdr) *header = (const void *)note;
        const char *id = note + ((sizeof *header + header->n_namesz + padding) & ~padding);
        note = id + ((header->n_descsz + padding) & ~padding);
        if (note > end || header->n_type != NT_GNU_BUILD_ID || header->n_namesz != sizeof "GNU" ||
            strcmp((const char *)(header + 1), "GNU") != 0 || header->n_descsz > MAX_BUILD_ID_BYTES)
            continue;
        char hex[2 * MAX_BUILD_ID_BYTES + 1];
        struct text text = text_in(hex, sizeof hex);
        for (size_t i = 0; i < header->n_descsz; i++)
            text_add_number(&text, (unsigned char)id[i], 16, 2);
        return name_intern_essential(hex, text.length);
    }
    return 0;
}

/* The loader keeps a relative name as it was given, in a folder that may since have changed. */
static bool ask_kernel_for_path(const struct link_map *object, const ElfW(Phdr) * first, char *path)
{
    uintptr_t page = sys_page_bytes(), start = object->l_addr + first->p_vaddr;
    char link[64];
    struct text text = text_in(link, sizeof link);
    text_add(&text, "/proc/self/map_files/");
    text_add_number(&text, start & -page, 16, 1);
    text_add(&text, "-");
    text_add_number(&text, (start + first->p_filesz + page - 1) & -page, 16, 1);
    return sys_read_link(link, path, MODULE_PATH_BYTES);
}

static ref intern_string(const char *text)
{
    return name_intern_essential(text, strlen(text));
}

static ref intern_path(const struct link_map *object, const ElfW(Phdr) * first_segment)
{
    const char *name = object->l_name;
    char path[MODULE_PATH_BYTES];
    /* Without AT_BASE the loader was run as a command, and it is what /proc calls the program. */
    if (!*name && getauxval(AT_BASE) && sys_read_link("/proc/thread-self/exe", path, sizeof path))
        return intern_string(path);
    if (*name != '/' && first_segment && ask_kernel_for_path(object, first_segment, path))
        return intern_string(path);
    name = *name ? name : (const char *)getauxval(AT_EXECFN);
    if (*name == '/' || !strchr(name, '/'))
        return intern_string(name);
    struct text text = text_in(path, sizeof path);
    size_t length;
    const char *first_folder = name_text(recording.header->first_folder, &length);
    if (SYS(getcwd, path, sizeof path) > 0)
        text.length = strlen(path);
    else if (first_folder) /* a guess, which the build-id checks */
        text_add_bytes(&text, first_folder, length);
    TEXT_ADD(&text, "/", name);
    return name_intern_essential(path, text.length);
}

static struct recorded_module describe(const struct unwind_object *object)
{
    size_t count = 0;
    const ElfW(Phdr) *segments = real_program_headers(object->link_map, object->start, &count);
    const ElfW(Phdr) *first = NULL;
    struct recorded_module module = {0};
    for (size_t i = 0; i < count; i++) {
        if (segments[i].p_type == PT_LOAD && !first)
            first = &segments[i];
        if (segments[i].p_type == PT_NOTE && !module.build_id)
            module.build_id = intern_build_id_in(&segments[i], object->link_map->l_addr);
    }
    /* A child that is forked in a chroot or a sandbox could not find the program again. */
    static ref program_path;
    bool is_program = object->link_map == real_first_object();
    module.path = is_program && program_path ? program_path : intern_path(object->link_map, first);
    if (is_program)
        program_path = module.path;
    return module;
}

static uint32_t register_module(const struct unwind_object *object)
{
    struct recorded_module module = describe(object);
    struct recording_header *header = recording.header;
    uint64_t wanted;
    memcpy(&wanted, &module, sizeof wanted);
    for (uint32_t i = key_mix(0, wanted) % FIRST_NUMBERS; i < MAX_MODULES; i++) {
        uint64_t found = header->modules[i];
        if (!found && atomic_compare_exchange_strong(&header->modules[i], &found, wanted)) {
            header->module_count++;
            recording_ring_bell(); /* the watcher opens it before it can be deleted */
            return i + 1;
        }
        if (found == wanted)
            return i + 1;
    }
    header->lost_names++;
    return 0;
}

/* Returns the entry for a link_map, or else where to put it. */
static _Atomic uint64_t *entry_for(struct known_modules *known, uintptr_t link_map)
{
    _Atomic uint64_t *entry = NULL;
    for (uint64_t i = key_mix(0, link_map), probes = 0; probes < KNOWN_PROBES; probes++, i++) {
        entry = &known->entries[i % KNOWN_MODULES];
        uint64_t value = LOAD(entry);
        if (!value || place_offset(value) == place_offset(link_map))
            break;
    }
    return entry;
}

static uint32_t number_of(const struct unwind_object *object)
{
    struct known_modules *known = private_get(&tracer.modules, sizeof *known);
    if (!known)
        return 0;
    uintptr_t link_map = (uintptr_t)object->link_map;
    _Atomic uint64_t *entry = entry_for(known, link_map);
    uint64_t value = LOAD(entry);
    if (place_offset(value) == place_offset(link_map))
        return place_module(value);
    uint32_t number = register_module(object);
    blocks_watch(link_map);
    STORE(entry, place_make(number, link_map));
    return number;
}

static uint64_t place_in(const struct unwind_object *object, uint32_t number, uintptr_t address)
{
    return place_make(number, number ? address - object->link_map->l_addr : address);
}

unsigned modules_place_frames(uint64_t *frames, unsigned count)
{
    struct unwind_object object = {0};
    uint32_t number = 0;
    unsigned kept = 0;
    bool own = false;
    for (unsigned i = 0; i < count; i++) {
        uintptr_t address = frames[i];
        if (address - 1 < object.start || address - 1 >= object.end) {
            bool found = unwind_find_object(address - 1, &object);
            if (!found && address != UNWIND_ENDED_EARLY &&
                !(tracer.process->flags & RAN_GENERATED_CODE))
                tracer.process->flags |= RAN_GENERATED_CODE;
            if (!found)
                object = (struct unwind_object){0};
            own = found && object.link_map->l_ld == _DYNAMIC;
            number = found && !own ? number_of(&object) : 0;
        }
        if (!own)
            frames[kept++] = place_in(&object, number, address);
    }
    return kept;
}

uint64_t modules_place(uintptr_t address)
{
    struct unwind_object object;
    return place_in(&object, unwind_find_object(address, &object) ? number_of(&object) : 0,
                    address);
}

bool modules_is_link_map(const void *block)
{
    struct known_modules *known = LOAD(&tracer.modules);
    return known &&
           place_offset(LOAD(entry_for(known, (uintptr_t)block))) == place_offset((uintptr_t)block);
}

void modules_forget(void)
{
    struct known_modules *known = LOAD(&tracer.modules);
    for (size_t i = 0; known && i < KNOWN_MODULES; i++)
        STORE(&known->entries[i], 0);
    unwind_forget_code();
    tracer.code_generation++;
}
