#include "preload/stacks/modules.h"

#include <string.h>

#include "preload/base/real.h"
#include "preload/blocks/blocks.h"
#include "preload/stacks/sightings.h"
#include "unwind/unwind.h"

enum {
    KNOWN_MODULES = 512,
    KNOWN_PROBES = 16,
    FIRST_NUMBERS = 256, /* numbers start here, so that a small tree touches one page of them */
};

_Static_assert((int)UNWIND_ENDED_EARLY == PLACE_ENDED_EARLY, "it passes as a bare address");

/* Each entry is a link_map's address below its module's number, like a place. */
struct known_modules {
    _Atomic uint64_t entries[KNOWN_MODULES];
};

/* Those that came with the program head the loader's list, and are never unloaded. So a forked
 * child can keep what is known of them. */
static unsigned first_objects;
static BULKY struct known_modules known_first;

/* The watcher is told where to find the file before anything can name the module. */
static NOINLINE uint32_t register_module(const struct unwind_object *object, bool just_loaded)
{
    struct module_identity identity = module_identify(object, just_loaded);
    struct recording_header *header = recording.header;
    struct recorded_sighting *sighting = NULL;
    uint64_t wanted;
    memcpy(&wanted, &identity.module, sizeof wanted);
    for (uint32_t i = key_mix(0, wanted) % FIRST_NUMBERS; i < MAX_MODULES; i++) {
        uint64_t found = header->modules[i];
        if (!found && !sighting)
            sighting = sightings_add(&identity);
        if (!found && atomic_compare_exchange_strong(&header->modules[i], &found, wanted)) {
            header->module_count++;
            found = wanted;
        }
        if (found == wanted) {
            sightings_announce(sighting);
            return i + 1;
        }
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

static bool find_number(struct known_modules *known, uintptr_t link_map, uint32_t *number)
{
    uint64_t value = known ? LOAD(entry_for(known, link_map)) : 0;
    *number = place_module(value);
    return place_offset(value) == place_offset(link_map);
}

static uint32_t number_of(const struct unwind_object *object, bool just_loaded)
{
    uintptr_t link_map = (uintptr_t)object->link_map;
    uint32_t number;
    if (!just_loaded && (find_number(&known_first, link_map, &number) ||
                         find_number(LOAD(&tracer.modules), link_map, &number)))
        return number;
    bool stays = modules_came_with_program(object->link_map);
    struct known_modules *known =
        stays ? &known_first : private_get(&tracer.modules, sizeof *known);
    if (!known)
        return 0;
    number = register_module(object, just_loaded);
    if (!stays)
        blocks_watch(link_map);
    STORE(entry_for(known, link_map), place_make(number, link_map));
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
            number = found && !own ? number_of(&object, false) : 0;
        }
        if (!own)
            frames[kept++] = place_in(&object, number, address);
    }
    return kept;
}

uint64_t modules_place(uintptr_t address)
{
    struct unwind_object object;
    return place_in(&object, unwind_find_object(address, &object) ? number_of(&object, false) : 0,
                    address);
}

uint64_t modules_known_place(uintptr_t address)
{
    struct unwind_object object;
    uint32_t number;
    bool is_known = unwind_find_object(address, &object) &&
                    find_number(&known_first, (uintptr_t)object.link_map, &number) && number;
    return is_known ? place_in(&object, number, address) : 0;
}

const struct link_map *modules_loaded_later(void)
{
    const struct link_map *object = real_first_object();
    if (!first_objects) {
        for (const struct link_map *counted = object; counted; counted = counted->l_next)
            first_objects++;
        unwind_remember_lasting_objects(first_objects);
    }
    for (unsigned i = 0; object && i < first_objects; i++)
        object = object->l_next;
    return object;
}

/* dlopen only appends to the list, and both libc and the loader came with the program. */
COLD void modules_start_late(void)
{
    unsigned count = 0;
    struct unwind_object object;
    for (const struct link_map *module = real_first_object(); module; module = module->l_next) {
        count++;
        if (module == real_glibc() || (unwind_find_object((uintptr_t)module->l_ld, &object) &&
                                       unwind_object_is_loader(&object)))
            first_objects = count;
    }
    unwind_remember_lasting_objects(first_objects);
}

bool modules_came_with_program(const struct link_map *wanted)
{
    const struct link_map *object = real_first_object();
    for (unsigned i = 0; object && i < first_objects; i++, object = object->l_next)
        if (object == wanted)
            return true;
    return false;
}

void modules_loaded(const struct unwind_object *object)
{
    if (image.stack_depth)
        number_of(object, true);
}

static NOINLINE void register_first_objects(struct thread *entered)
{
    struct thread *thread = entered ? entered : thread_enter();
    if (!thread)
        return;
    const struct link_map *object = real_first_object();
    for (unsigned i = 0; object && i < first_objects; i++, object = object->l_next)
        if (object->l_ld != _DYNAMIC)
            modules_place((uintptr_t)object->l_ld);
    if (!entered)
        thread_leave(thread);
}

void modules_before_removal(const char *path, struct thread *entered)
{
    if (!image.stack_depth)
        return;
    const char *name = path ? file_name_of(path) : "";
    bool may_be_library = strstr(name, ".so");
    if (may_be_library)
        register_first_objects(entered);
    sightings_await(may_be_library ? NULL : name);
}

bool modules_is_link_map(const void *block)
{
    return find_number(LOAD(&tracer.modules), (uintptr_t)block, &(uint32_t){0});
}

void modules_forget(void)
{
    struct known_modules *known = LOAD(&tracer.modules);
    for (size_t i = 0; i < KNOWN_MODULES; i++) {
        STORE(&known_first.entries[i], 0); /* in case a constructor loaded it very early */
        if (known)
            STORE(&known->entries[i], 0);
    }
    unwind_forget_code();
    tracer.code_generation++;
}
