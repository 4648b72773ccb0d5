#include "preload/attach/rebinding.h"

#include <string.h>

#include "preload/allocators/other_allocator.h"
#include "preload/allocators/redirect.h"
#include "preload/base/real.h"
#include "preload/stacks/references.h"

/* libc, and those libraries that were separate from it before glibc 2.34. */
static BULKY struct redirection parts[REAL_MAX_STAND_INS];
static size_t part_count;
static struct unwind_object own;

static bool is_part_of_glibc(const struct link_map *module)
{
    const char *name = strrchr(module->l_name, '/');
    return module == real_glibc() ||
           (name && (strcmp(name, "/libpthread.so.0") == 0 || strcmp(name, "/libdl.so.2") == 0));
}

static bool lies_in(const struct unwind_object *object, const void *address)
{
    return (uintptr_t)address - object->start < object->end - object->start;
}

/* Returns NULL unless the hook would call just what this part defines. libtrace.h finds the library
 * through sysconf, and must not start to do so in the middle of a run. */
static void *hook_for(const struct link_map *part, const char *name, const char *version)
{
    void *hook = real_find_in(own.link_map, name, version);
    if (!hook || strcmp(name, "sysconf") == 0 || strcmp(name, "__cxa_finalize") == 0)
        return NULL;
    const struct link_map *owner = NULL;
    void *usual = real_find_in(part, name, NULL);
    bool is_other_version = usual && usual != real_find_in(part, name, version) &&
                            hook == real_find_in(own.link_map, name, NULL);
    bool is_overridden = real_find_first(name, &owner) && !is_part_of_glibc(owner);
    return is_other_version || is_overridden ? NULL : hook;
}

static bool add_part(const struct link_map *module)
{
    struct redirection *part = &parts[part_count];
    if (part_count == REAL_MAX_STAND_INS || !redirect_begin(part, module))
        return false;
    const ElfW(Sym) *symbols = real_dynamic_table(own.link_map, DT_SYMTAB);
    const char *strings = real_dynamic_table(own.link_map, DT_STRTAB);
    for (size_t i = real_symbol_count(own.link_map); i-- > 1;) {
        const char *name = strings + symbols[i].st_name;
        void *hook =
            ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC && real_symbol_number(module, name)
                ? hook_for(module, name, NULL)
                : NULL;
        if (hook)
            redirect_function(part, name, hook);
    }
    real_note_stand_in(part->changed, part->original);
    part_count++;
    return true;
}

static void *choose_hook(const struct reference *reference)
{
    for (const struct redirection *part = parts; part < parts + part_count; part++) {
        if (!lies_in(&part->object, reference->bound) ||
            !real_find_in(own.link_map, reference->name, reference_version(reference)))
            continue;
        const char *version = reference_version(reference);
        if (reference->bound == real_find_in(part->object.link_map, reference->name, version))
            return hook_for(part->object.link_map, reference->name, version);
    }
    return NULL;
}

static void *choose_original(const struct reference *reference)
{
    if (!lies_in(&own, reference->bound))
        return NULL;
    /* The program may have put another function into its variable. */
    const char *version = reference_version(reference);
    if (reference->bound != real_find_in(own.link_map, reference->name, version) &&
        reference->bound != other_allocator_hook(reference->name))
        return NULL;
    void *function = real_find(reference->name, version, NULL);
    return function ? function : real_find(reference->name, NULL, NULL);
}

/* A hook inside the allocator would run under its locks, and would count its pools as mappings. */
static bool rebind_all(void *(*choose)(const struct reference *reference))
{
    bool is_done = true;
    for (const struct link_map *module = real_first_object(); module; module = module->l_next) {
        struct unwind_object object;
        if (module->l_ld && !(choose == choose_hook && other_allocator_provides(module)) &&
            unwind_find_object((uintptr_t)module->l_ld, &object))
            is_done &= references_rebind(&object, choose);
    }
    return is_done;
}

/* The loader's calls of free tell us when a module goes. */
static void rebind_loader(bool to_hooks)
{
    static const char names[][8] = {"malloc", "calloc", "realloc", "free"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        void *hook = real_find_in(own.link_map, names[i], NULL);
        void *function = real_find(names[i], NULL, NULL);
        if (!to_hooks)
            redirect_in_loader(hook, function);
        else if (hook_for(real_glibc(), names[i], NULL))
            redirect_in_loader(function, hook);
    }
}

bool rebinding_start(void)
{
    bool is_done = unwind_find_object((uintptr_t)_DYNAMIC, &own);
    const struct link_map *module = is_done && !part_count ? real_first_object() : NULL;
    for (; module; module = module->l_next)
        if (is_part_of_glibc(module))
            is_done &= add_part(module);
    for (size_t i = 0; i < part_count; i++)
        is_done &= references_replace_symbols(&parts[i].object, parts[i].changed);
    rebind_loader(true);
    return rebind_all(choose_hook) && is_done;
}

void rebinding_stop(void)
{
    if (!own.link_map)
        return;
    for (size_t i = 0; i < part_count; i++)
        references_replace_symbols(&parts[i].object, parts[i].original);
    rebind_all(choose_original);
    rebind_loader(false);
}
