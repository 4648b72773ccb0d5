#include "preload/allocators/other_allocator.h"

#include <errno.h>
#include <string.h>

#include "preload/allocators/entry_points.h"
#include "preload/allocators/own_memory.h"
#include "preload/allocators/standard.h"
#include "preload/base/real.h"
#include "preload/blocks/bounds.h"
#include "preload/stacks/references.h"
#include "preload/thread/thread.h"

static bool has_started, is_other, hides_hooks;
static const struct link_map *provider, *followed; /* of malloc; the same, or NULL */
static bool has_bystander;
static struct redirection redirection;

static bool is_known(const struct link_map *module)
{
    return real_find_in(module, "mallocx", NULL) || real_find_in(module, "tc_malloc", NULL) ||
           real_find_in(module, "mi_malloc", NULL);
}

/* One that comes before us hides the hook of malloc. So only __gmon_start__ can start us before it
 * hands out a block, and a program's .preinit_array runs earlier still. */
static bool may_be_too_late(void)
{
    return hides_hooks && !real_came_last &&
           (real_is_hidden("__gmon_start__") ||
            real_dynamic_value(real_first_object(), DT_PREINIT_ARRAY));
}

static bool can_follow(const struct link_map *module)
{
    return module != real_first_object() && is_known(module) && standard_come_from(module) &&
           !may_be_too_late();
}

/* Whether the name holds one of the words, which are separated by null characters. */
static bool has_one_of(const char *name, const char *words)
{
    for (; *words; words += strlen(words) + 1)
        if (strstr(name, words))
            return true;
    return false;
}

/* An allocator's later versions may have functions that entry_list.h lacks. */
static bool may_move_blocks(const char *name)
{
    return has_one_of(name, "alloc\0new\0dup\0free\0delete\0destroy\0expand\0realpath\0") &&
           !has_one_of(name, "Malloc\0nallocx\0good_size\0stats\0new_mode\0deferred_free\0"
                             "heap_new\0heap_delete\0subproc_new\0new_hook\0");
}

/* Returns whether it is an entry point without a hook. */
static bool note_import(const struct reference *reference, void *unused)
{
    (void)unused;
    const char *name = reference->name;
    if (!reference->is_undefined || strncmp(name, "_Z", 2) == 0 ||
        !real_symbol_number(followed, name))
        return false;
    entry_points_note_import(name);
    return redirect_left_out(&redirection, name) && may_move_blocks(name);
}

static void note_imports(const struct link_map *module)
{
    if (references_count(module, note_import, NULL))
        bounds_give_up();
}

/* A bystander is an allocator that is loaded, but does not provide malloc. */
static bool is_bystander(const struct link_map *module)
{
    return module != provider && module != real_glibc() && module != real_own_object() &&
           is_known(module);
}

static bool allocates_from_bystander(const struct reference *reference, void *unused)
{
    (void)unused;
    const struct link_map *owner = NULL;
    return reference->is_undefined && may_move_blocks(reference->name) &&
           real_find_first(reference->name, &owner) && is_bystander(owner);
}

static void note_use_of_bystander(const struct link_map *module)
{
    if (has_bystander && references_count(module, allocates_from_bystander, NULL))
        tracer_set_flag(UNSEEN_SECOND_ALLOCATOR);
}

/* A module's dependencies start before it. */
void other_allocator_note_module(const struct link_map *module)
{
    if (followed)
        note_imports(module);
    has_bystander = has_bystander || is_bystander(module);
    note_use_of_bystander(module);
}

/* The bounds of the blocks that it has already handed out cannot be known. */
static COLD void follow_late(const struct link_map *module)
{
    if (!can_follow(module) || !redirect_begin(&redirection, module))
        return;
    followed = module;
    standard_redirect(&redirection, false);
    entry_points_redirect(&redirection, false);
}

void other_allocator_attach(void)
{
    if (followed && !redirect_finish(&redirection))
        tracer_set_flag(UNSEEN_DEEP_BINDING);
}

void other_allocator_detach(void)
{
    if (followed)
        references_replace_symbols(&redirection.object, redirection.original);
}

void *other_allocator_hook(const char *name)
{
    uint32_t number = followed ? real_symbol_number(followed, name) : 0;
    return number ? (void *)(followed->l_addr + redirection.changed[number].st_value) : NULL;
}

bool other_allocator_provides(const struct link_map *module)
{
    return is_other && module == provider && module != real_first_object();
}

static COLD void follow(const struct link_map *module)
{
    if (!can_follow(module) || !thread_ensure() || !(image.categories >> CATEGORY_HEAP & 1))
        return;
    if (!redirect_begin(&redirection, module)) {
        bounds_give_up();
        return;
    }
    bool keeps_bounds = recording.header->settings.leaks != LEAKS_OFF;
    if (keeps_bounds && !(keeps_bounds = bounds_start()))
        bounds_give_up();
    followed = module;
    standard_redirect(&redirection, keeps_bounds);
    entry_points_redirect(&redirection, keeps_bounds);
    if (keeps_bounds)
        own_memory_redirect(&redirection);
    if (!redirect_finish(&redirection) || !own_memory_watch(&redirection, keeps_bounds))
        bounds_give_up();
    if (!keeps_bounds)
        return;
    for (module = real_first_object(); module; module = module->l_next)
        note_imports(module);
    tracer_set_flag(BOUNDS_KEPT);
}

void other_allocator_start(void)
{
    if (has_started)
        return;
    has_started = true;
    const struct link_map *module = NULL;
    is_other = real_find_first("malloc", &module) && module != real_glibc();
    provider = module;
    for (const struct link_map *later = module; later && !hides_hooks; later = later->l_next)
        hides_hooks = later->l_ld == _DYNAMIC && (is_other || !real_came_last);
    if (is_other) {
        int saved_errno = errno;
        (real_came_last ? follow_late : follow)(module);
        errno = saved_errno;
    }
}

COLD void *other_allocator_resolve(void *_Atomic *known, const char *name)
{
    other_allocator_start();
    void *function = followed ? standard_function(name) : NULL;
    if (!function)
        return real_resolve(known, name, NULL);
    STORE(known, function);
    return function;
}

bool other_allocator_is(const struct link_map *module)
{
    return module && module == followed;
}

void other_allocator_describe(void)
{
    other_allocator_start();
    if (!followed && hides_hooks)
        tracer_set_flag(UNSEEN_MALLOC);
    else if (is_other)
        tracer_set_flag(OTHER_ALLOCATOR);
    if (followed && !real_came_last)
        own_memory_find_locals(followed);
    const struct link_map *module;
    for (module = real_first_object()->l_next; module && !has_bystander; module = module->l_next)
        has_bystander = is_bystander(module);
    for (module = real_first_object(); module && has_bystander; module = module->l_next)
        note_use_of_bystander(module);
}
