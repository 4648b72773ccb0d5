#include "preload/stacks/operator_binding.h"

#include <dlfcn.h>
#include <string.h>

#include "preload/base/real.h"
#include "preload/stacks/lookup_scope.h"
#include "preload/stacks/modules.h"
#include "preload/stacks/references.h"

enum { MAX_USES = 64, MAX_OWN_SYMBOLS = 1024 };

/* The loader's lock orders all changes to these. */
static bool hooks_are_hidden;
static BULKY struct lookup_scope scope; /* of the plug-in that brought the first other operators */
static BULKY struct use {
    const struct link_map *user, *provider;
    void *function;
    _Atomic bool is_lasting; /* the user may outlive the provider */
} uses[MAX_USES];
static _Atomic unsigned use_count;

bool operator_binding_is_runtime(const struct link_map *module)
{
    const char *slash = module ? strrchr(module->l_name, '/') : NULL;
    return slash && (strstr(slash, "/libstdc++") || strstr(slash, "/libc++"));
}

static bool is_operator(const char *name)
{
    return strncmp(name, "_Zn", 3) == 0 || strncmp(name, "_Zd", 3) == 0;
}

static bool has_own_operators(const struct link_map *module)
{
    static const char *const names[] = BASIC_OPERATORS;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (real_find_in(module, names[i], NULL))
            return !operator_binding_is_runtime(module);
    return false;
}

/* A plug-in is on the loader's list before the libraries that it needs begin to run. */
static bool other_operators_have_come(void)
{
    static const struct link_map *last_seen;
    static uint32_t generation;
    const struct link_map *first = modules_loaded_later(), *module = first, *provider = NULL;
    for (; module && generation == tracer.code_generation; module = module->l_next)
        first = module == last_seen ? module->l_next : first;
    generation = tracer.code_generation;
    bool found = false;
    for (module = first; module; module = module->l_next) {
        found = found || has_own_operators(module);
        last_seen = module;
    }
    return found && !real_is_hidden("_Znwm") &&
           !(real_find("_Znwm", NULL, &provider) && modules_came_with_program(provider));
}

static void hide_hooks(const struct unwind_object *own)
{
    static BULKY ElfW(Sym) copy[MAX_OWN_SYMBOLS];
    const ElfW(Sym) *table = real_dynamic_table(own->link_map, DT_SYMTAB);
    const char *strings = real_dynamic_table(own->link_map, DT_STRTAB);
    size_t count = real_symbol_count(own->link_map);
    if (!count || count > MAX_OWN_SYMBOLS)
        return;
    for (size_t i = 0; i < count; i++)
        copy[i] = is_operator(strings + table[i].st_name) ? (ElfW(Sym)){0} : table[i];
    references_replace_symbols(own, copy);
}

/* The runtime is never unloaded. */
static void note_use(const struct link_map *user, const struct link_map *provider, void *function)
{
    const struct use *latest = &uses[(use_count - 1) % MAX_USES];
    if (user == provider || operator_binding_is_runtime(provider) || use_count == MAX_USES ||
        (latest->user == user && latest->provider == provider))
        return;
    uses[use_count] = (struct use){user, provider, function, operator_binding_is_runtime(user)};
    use_count++;
}

static bool bind_anew(const struct reference *reference, void *own)
{
    struct unwind_object object;
    uintptr_t bound = (uintptr_t)reference->bound;
    if (bound < ((struct unwind_object *)own)->start ||
        bound >= ((struct unwind_object *)own)->end || !is_operator(reference->name))
        return false;
    const char *version = reference_version(reference);
    const struct link_map *provider = lookup_scope_find(&scope, reference->name, version);
    if (!provider || !unwind_find_object((uintptr_t)reference->module->l_ld, &object))
        return false;
    void *function = real_find_in(provider, reference->name, version);
    note_use(reference->module, provider, function);
    return references_store(&object, reference->offset, function);
}

/* The loader has bound this plug-in and its libraries already, unless it does so lazily. */
static void leave_loaders_sight(const struct link_map *module)
{
    struct unwind_object own;
    hooks_are_hidden = true;
    if (!unwind_find_object((uintptr_t)_DYNAMIC, &own))
        return;
    hide_hooks(&own);
    lookup_scope_of(module, &scope);
    for (module = scope.modules[0]; module; module = module->l_next)
        references_count(module, bind_anew, &own);
}

static bool is_loaded(const struct link_map *wanted)
{
    const struct link_map *module = modules_loaded_later();
    while (module && module != wanted)
        module = module->l_next;
    return module;
}

void operator_binding_note_module(const struct link_map *module)
{
    if (!hooks_are_hidden && other_operators_have_come())
        leave_loaders_sight(module);
    /* A later plug-in may share one of that one's libraries. */
    for (unsigned i = 0; i < use_count && !lookup_scope_holds(&scope, module); i++)
        if (is_loaded(uses[i].user) && lookup_scope_needs(module, uses[i].user))
            uses[i].is_lasting = true;
}

void operator_binding_keep_providers(void)
{
    for (unsigned i = 0; i < use_count; i++) {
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
