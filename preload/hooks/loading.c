#include "preload/hooks/loading.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "preload/allocators/other_allocator.h"
#include "preload/base/latch.h"
#include "preload/hooks/constructor.h"
#include "preload/hooks/hook.h"
#include "preload/stacks/deep_binding.h"
#include "preload/stacks/modules.h"
#include "preload/stacks/operator_binding.h"

static NOINLINE void note_start(uintptr_t address)
{
    struct unwind_object object;
    if (!unwind_find_object(address, &object) || modules_came_with_program(object.link_map))
        return;
    operator_binding_note_module(object.link_map); /* whether or not the process records */
    other_allocator_note_module(object.link_map);
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    modules_loaded(&object);
    if (!deep_binding_mend(&object))
        tracer_set_flag(UNSEEN_DEEP_BINDING);
    thread_leave(thread);
}

HOOK void __gmon_start__(void)
{
    if (constructor_is_off())
        return;
    other_allocator_start();
    if (modules_loaded_later())
        note_start((uintptr_t)__builtin_return_address(0));
    else
        constructor_start_early();
    /* Another library may listen in the same way. */
    static void (*next)(void);
    static bool has_looked;
    if (!has_looked && !modules_loaded_later())
        next = real_find("__gmon_start__", NULL, NULL);
    has_looked = true;
    if (next)
        next();
}

void loading_look_back(const struct link_map *module)
{
    if (tracer.process && deep_binding_was_missed(module))
        tracer_set_flag(UNSEEN_DEEP_BINDING);
}

/* The folder has a link for each thread, and two more. */
static bool is_only_thread(void)
{
    struct stat status;
    return single_threaded() ||
           (SYS(newfstatat, AT_FDCWD, "/proc/self/task", &status, 0) == 0 && status.st_nlink == 3);
}

/* Another thread could be unmapping a module that is still on the loader's list, and taking the
 * loader's lock could hang the exit. */
__attribute__((destructor)) static void look_back_at_all(void)
{
    const struct link_map *module = constructor_is_off() ? NULL : modules_loaded_later();
    if (!module || !is_only_thread())
        return;
    for (; module; module = module->l_next)
        loading_look_back(module);
}

/* That same code refers to this function, and never lazily: so where the reference leads tells
 * whether a module finds our hooks. */
HOOK void __cxa_finalize(void *module)
{
    REAL(__cxa_finalize)(module);
}
