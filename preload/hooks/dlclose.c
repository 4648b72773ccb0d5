/* Modules that are unloaded. */
#include <dlfcn.h>

#include "preload/hooks/hook.h"
#include "preload/hooks/loading.h"
#include "preload/hooks/namespaces.h"
#include "preload/stacks/modules.h"
#include "preload/stacks/operator_binding.h"
#include "unwind/object.h"

/* The free hook usually sees an unload first, but not in a program with a malloc of its own. */
HOOK int dlclose(void *handle)
{
    struct link_map *volatile module = handle;
    uintptr_t inside = module ? (uintptr_t)module->l_ld : 0;
    uint32_t generation = tracer.code_generation;
    operator_binding_keep_providers();
    namespaces_look();
    if (module)
        loading_look_back(module);
    int result = REAL(dlclose)(handle);
    struct unwind_object object;
    if (generation == tracer.code_generation &&
        !(unwind_find_object(inside, &object) && object.link_map == module))
        modules_forget();
    return result;
}
