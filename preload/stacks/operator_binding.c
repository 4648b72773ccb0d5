#include "preload/stacks/operator_binding.h"

#include <dlfcn.h>
#include <string.h>

#include "preload/base/real.h"
#include "preload/stacks/lookup_scope.h"
#include "preload/stacks/modules.h"
#include "preload/stacks/references.h"

enum { MAX_USES = 64 };

/* The latest modules that use another's operators. The loader's lock orders those who add to it. */
static BULKY struct use {
    const struct link_map *user, *provider;
    void *function;
    _Atomic bool is_lasting; /* the user may outlive the provider */
} uses[MAX_USES];
static _Atomic unsigned use_count;

static BULKY struct lookup_scope scope;

bool operator_binding_is_runtime(const struct link_map *module)
{
    const char *slash = module ? strrchr(module->l_name, '/') : NULL;
    return slash && (strstr(slash, "/libstdc++") || strstr(slash, "/libc++"));
}

/* The runtime is never unloaded. */
static void note_use(const struct link_map *user, const struct link_map *provider, void *function)
{
    const struct use *latest = &uses[(use_count - 1) % MAX_USES];
    if (user == provider || operator_binding_is_runtime(provider) ||
        modules_came_with_program(provider) ||
        (latest->user == user && latest->provider == provider))
        return;
    uses[use_count % MAX_USES] =
        (struct use){user, provider, function,
                     operator_binding_is_runtime(user) || !lookup_scope_holds(&scope, provider)};
    use_count++;
}

static bool mend(const struct reference *reference, void *context)
{
    const struct unwind_object *object = context;
    const char *name = reference->name;
    void *hook = name[0] == '_' && name[1] == 'Z' && (name[2] == 'n' || name[2] == 'd')
                     ? real_find_in(real_own_object(), name, NULL)
                     : NULL;
    if (!hook || (reference->bound != hook &&
                  (!reference_may_be_lazy(reference, object) ||
                   reference->bound == real_find_in(reference->module, name, NULL))))
        return false;
    if (!scope.count)
        lookup_scope_of(reference->module, &scope);
    const char *version = reference_version(reference);
    const struct link_map *provider = lookup_scope_find(&scope, name, version);
    void *function = provider ? real_find_in(provider, name, version) : NULL;
    if (!function)
        return false;
    note_use(reference->module, provider, function);
    return function != real_find(name, NULL, NULL) && reference_bind(reference, object, function);
}

static bool program_has_operators(void)
{
    const struct link_map *provider = NULL;
    return real_is_hidden("_Znwm") ||
           (real_find("_Znwm", NULL, &provider) && modules_came_with_program(provider));
}

void operator_binding_mend(const struct unwind_object *object)
{
    if (program_has_operators())
        return;
    scope.count = 0;
    if (use_count) /* this plug-in may share a library that uses an earlier one's operators */
        lookup_scope_of(object->link_map, &scope);
    for (unsigned i = 0; i < use_count && i < MAX_USES; i++)
        if (lookup_scope_holds(&scope, uses[i].user) &&
            !lookup_scope_holds(&scope, uses[i].provider))
            uses[i].is_lasting = true;
    references_count(object->link_map, mend, (void *)object);
}

void operator_binding_keep_providers(void)
{
    for (unsigned i = 0; i < use_count && i < MAX_USES; i++) {
        struct unwind_object object;
        if (!uses[i].is_lasting || !unwind_find_object((uintptr_t)uses[i].function, &object) ||
            object.link_map != uses[i].provider)
            continue;
        struct thread *hidden = thread_hide();
        LIBC(dlopen)(object.link_map->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
        thread_reveal(hidden);
        uses[i].is_lasting = false;
    }
}
