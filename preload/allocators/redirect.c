#include "preload/allocators/redirect.h"

#include <string.h>

#include "preload/base/private.h"
#include "preload/base/real.h"
#include "preload/process/tracer.h"
#include "preload/stacks/references.h"

bool redirect_begin(struct redirection *redirection, const struct link_map *module)
{
    size_t bytes = real_symbol_count(module) * sizeof(ElfW(Sym));
    redirection->original = real_dynamic_table(module, DT_SYMTAB);
    if (!bytes || !unwind_find_object((uintptr_t)module->l_ld, &redirection->object) ||
        !(redirection->changed = private_map_inherited(bytes)))
        return false;
    memcpy(redirection->changed, redirection->original, bytes);
    return true;
}

void *redirect_function(struct redirection *redirection, const char *name, void *hook)
{
    const struct link_map *module = redirection->object.link_map;
    uint32_t number = real_symbol_number(module, name);
    if (!number)
        return NULL;
    ElfW(Sym) *symbol = &redirection->changed[number];
    symbol->st_value = (uintptr_t)hook - module->l_addr;
    symbol->st_info = ELF64_ST_INFO(ELF64_ST_BIND(symbol->st_info), STT_FUNC);
    return real_find_in(module, name, NULL);
}

static bool is_redirected(const struct redirection *redirection, uint32_t number)
{
    return redirection->changed[number].st_value != redirection->original[number].st_value;
}

bool redirect_left_out(const struct redirection *redirection, const char *name)
{
    uint32_t number = real_symbol_number(redirection->object.link_map, name);
    return number && !is_redirected(redirection, number) &&
           ELF64_ST_TYPE(redirection->original[number].st_info) != STT_OBJECT;
}

/* What the module gets from C++'s operators, the C++ runtime may free, and the reverse. So those
 * calls count as the program's. So do pointers in its variables, which are for others to call. */
static bool is_inner_call(const struct redirection *redirection, const struct reference *reference)
{
    return reference->module == redirection->object.link_map && !reference->is_variable &&
           strncmp(reference->name, "_Z", 2) != 0;
}

/* This and the next return true on failure. */
static bool bind_past_hook(const struct reference *reference, void *context)
{
    const struct redirection *redirection = context;
    if (!is_inner_call(redirection, reference) || !is_redirected(redirection, reference->symbol))
        return false;
    const struct link_map *owner = NULL;
    void *function = real_find_first(reference->name, &owner);
    return owner == reference->module && reference->bound != function &&
           !references_store(&redirection->object, reference->offset, function);
}

static bool bind_to_hook(const struct reference *reference, void *context)
{
    const struct redirection *redirection = context;
    const struct unwind_object *target = &redirection->object;
    if ((uintptr_t)reference->bound - target->start >= target->end - target->start ||
        is_inner_call(redirection, reference))
        return false;
    uint32_t number = real_symbol_number(target->link_map, reference->name);
    uintptr_t function = target->link_map->l_addr + redirection->original[number].st_value;
    if (!is_redirected(redirection, number) ||
        (reference->is_variable && (uintptr_t)reference->bound != function))
        return false;
    const struct link_map *owner = NULL;
    void *hook = real_find_first(reference->name, &owner);
    struct unwind_object object;
    return owner == target->link_map &&
           !(unwind_find_object((uintptr_t)reference->module->l_ld, &object) &&
             references_store(&object, reference->offset, hook));
}

bool redirect_in_loader(void *function, void *hook)
{
    struct unwind_object loader;
    size_t count = 0;
    const ElfW(Phdr) *segment = unwind_find_object(image.loader_start, &loader)
                                    ? unwind_object_segments(&loader, &count)
                                    : NULL;
    bool is_done = count;
    for (; count; count--, segment++) {
        struct unwind_range range = unwind_object_range(&loader, segment);
        for (const uintptr_t *word = (const uintptr_t *)(range.start & -sizeof *word);
             segment->p_type == PT_GNU_RELRO && (uintptr_t)word < range.end; word++)
            if (*word == (uintptr_t)function)
                is_done &=
                    references_store(&loader, (uintptr_t)word - loader.link_map->l_addr, hook);
    }
    return is_done;
}

static bool rebind_loader(const struct redirection *redirection, const char *name)
{
    const struct link_map *module = redirection->object.link_map;
    uint32_t number = real_symbol_number(module, name);
    return redirect_in_loader((void *)(module->l_addr + redirection->original[number].st_value),
                              real_find_in(module, name, NULL));
}

bool redirect_finish(const struct redirection *redirection)
{
    void *context = (void *)redirection;
    size_t failures = references_count(redirection->object.link_map, bind_past_hook, context);
    if (!references_replace_symbols(&redirection->object, redirection->changed))
        return false;
    for (const struct link_map *module = real_first_object(); module; module = module->l_next)
        failures += references_count(module, bind_to_hook, context);
    return !failures &&
           (!(real_came_last || real_is_hidden("malloc")) ||
            (rebind_loader(redirection, "malloc") && rebind_loader(redirection, "calloc") &&
             rebind_loader(redirection, "realloc") && rebind_loader(redirection, "free")));
}

struct import {
    const struct unwind_object *object;
    const char *name;
    void *hook;
};

static bool bind_import(const struct reference *reference, void *context)
{
    const struct import *import = context;
    return strcmp(reference->name, import->name) == 0 &&
           !references_store(import->object, reference->offset, import->hook);
}

bool redirect_import(const struct redirection *redirection, const char *name, void *hook)
{
    struct import import = {&redirection->object, name, hook};
    return !references_count(redirection->object.link_map, bind_import, &import);
}
