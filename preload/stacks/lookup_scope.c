#include "preload/stacks/lookup_scope.h"

#include <string.h>

#include "preload/base/real.h"
#include "preload/stacks/modules.h"

/* How the loader's own state has started in every glibc. No public call tells this. */
struct loader_state {
    const struct link_map *first;
    unsigned count;
    const struct {
        const struct link_map *const *modules;
        unsigned count;
    } * global_scope;
};

static const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool goes_by(const struct link_map *module, const char *name)
{
    const char *strings = real_dynamic_table(module, DT_STRTAB);
    uintptr_t own_name = real_dynamic_value(module, DT_SONAME);
    return strcmp(last_part(module->l_name), last_part(name)) == 0 ||
           (own_name && strcmp(strings + own_name, name) == 0);
}

bool lookup_scope_holds(const struct lookup_scope *scope, const struct link_map *module)
{
    for (size_t i = 0; i < scope->count; i++)
        if (scope->modules[i] == module)
            return true;
    return false;
}

/* What came with the program is in the global scope already. */
static void add_needs(struct lookup_scope *scope, const struct link_map *module)
{
    const char *strings = real_dynamic_table(module, DT_STRTAB);
    for (const ElfW(Dyn) *entry = module->l_ld; entry->d_tag != DT_NULL; entry++) {
        const struct link_map *needed = entry->d_tag == DT_NEEDED ? real_first_object() : NULL;
        while (needed && !goes_by(needed, strings + entry->d_un.d_val))
            needed = needed->l_next;
        if (needed && !modules_came_with_program(needed) && !lookup_scope_holds(scope, needed) &&
            scope->count < MAX_SCOPE_MODULES)
            scope->modules[scope->count++] = needed;
    }
}

bool lookup_scope_needs(const struct link_map *module, const struct link_map *other)
{
    const char *strings = real_dynamic_table(module, DT_STRTAB);
    for (const ElfW(Dyn) *entry = module->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && goes_by(other, strings + entry->d_un.d_val))
            return true;
    return false;
}

/* The loader lists a module after the one that it was loaded for. */
void lookup_scope_of(const struct link_map *module, struct lookup_scope *scope)
{
    const struct link_map *end = modules_loaded_later()->l_prev;
    for (const struct link_map *earlier = module->l_prev; earlier != end; earlier = earlier->l_prev)
        if (lookup_scope_needs(earlier, module))
            module = earlier;
    scope->modules[0] = module;
    scope->count = 1;
    for (size_t i = 0; i < scope->count; i++)
        add_needs(scope, scope->modules[i]);
}

static const struct link_map *first_to_define(const struct link_map *const *modules, size_t count,
                                              const char *name, const char *version)
{
    for (size_t i = 0; i < count; i++)
        if (modules[i]->l_ld != _DYNAMIC && real_find_in(modules[i], name, version))
            return modules[i];
    return NULL;
}

const struct link_map *lookup_scope_find(const struct lookup_scope *scope, const char *name,
                                         const char *version)
{
    const struct loader_state *loader = real_find("_rtld_global", NULL, NULL);
    const struct link_map *found = loader && loader->first == real_first_object()
                                       ? first_to_define(loader->global_scope->modules,
                                                         loader->global_scope->count, name, version)
                                       : NULL;
    return found ? found : first_to_define(scope->modules, scope->count, name, version);
}
