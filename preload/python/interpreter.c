#include "preload/python/interpreter.h"

#include <string.h>

#include "preload/base/real.h"
#include "preload/python/debug_offsets.h"
#include "unwind/object.h"

enum { RELEASE_CANDIDATE = 0xc };

struct python python;
static atomic_bool is_claimed;
static struct unwind_object mapping; /* by which the module is known again */

/* A program that links with the interpreter may have its own copy, which is then the one in use. */
static uintptr_t find_variable(const struct link_map *object, const char *name)
{
    void *copy = real_find_in(real_first_object(), name, NULL);
    return (uintptr_t)(copy ? copy : real_find_in(object, name, NULL));
}

/* Returns 0 for an alpha or a beta, whose layout may still change. */
static unsigned minor_version(const struct link_map *object)
{
    const unsigned long *version = real_find_in(object, "Py_Version", NULL);
    if (version)
        return *version >> 24 == 3 && (*version >> 4 & 0xf) >= RELEASE_CANDIDATE
                   ? *version >> 16 & 0xff
                   : 0;
    /* Each of these functions came with its version. */
    return real_find_in(object, "Py_NewRef", NULL)         ? 10
           : real_find_in(object, "PyFrame_GetCode", NULL) ? 9
                                                           : 0;
}

static struct debug_offsets find_offsets(const struct link_map *object)
{
    return debug_offsets_at(find_variable(object, "_PyRuntime"),
                            real_bytes_in(object, "_PyRuntime"));
}

/* That of its version, or of the latest before it: an interpreter that tells its offsets can vouch
 * for that one. */
static const struct python_layout *find_layout(const struct link_map *object)
{
    unsigned minor = minor_version(object);
    struct debug_offsets offsets = find_offsets(object);
    const struct python_layout *found = NULL;
    for (const struct python_layout *layout = python_layouts;
         layout < python_layouts + PYTHON_LAYOUTS; layout++)
        if (layout->minor <= minor && !layout->header_growth == !offsets.lacks_gil)
            found = layout;
    /* A build that traces references has larger objects. */
    const char *code_type = real_find_in(object, "PyCode_Type", NULL);
    if (!found || !code_type ||
        *(const size_t *)(code_type + TYPE_INSTANCE_BYTES(found)) != found->code_bytes)
        return NULL;
    return minor < FIRST_MINOR_WITH_OFFSETS || debug_offsets_confirm(offsets, found) ? found : NULL;
}

bool python_has_own_heap(const struct link_map *object, const char *allocator)
{
    struct debug_offsets offsets = find_offsets(object);
    return offsets.lacks_gil ||
           (offsets.count && allocator && strncmp(allocator, "mimalloc", strlen("mimalloc")) == 0);
}

static struct span_of_memory span_of_module(const struct link_map *object)
{
    struct unwind_object found;
    size_t count = 0;
    const ElfW(Phdr) *segments = object && unwind_find_object((uintptr_t)object->l_ld, &found)
                                     ? unwind_object_segments(&found, &count)
                                     : NULL;
    struct span_of_memory span = {0};
    for (size_t i = 0; i < count; i++) {
        if (segments[i].p_type != PT_LOAD)
            continue;
        uintptr_t start = object->l_addr + segments[i].p_vaddr;
        span.start = span.bytes ? span.start : start;
        span.bytes = start + segments[i].p_memsz - span.start;
    }
    return span;
}

static bool describe(const struct link_map *object, const struct python_layout *layout)
{
    static const char evaluator[] = "_PyEval_EvalFrameDefault";
    python.layout = *layout;
    python.layout_index = layout - python_layouts;
    if (layout->minor >= FIRST_MINOR_WITH_OFFSETS &&
        !debug_offsets_confirm_thread_id(find_offsets(object), layout))
        python.layout.thread_id = 0;
    python.module = span_of_module(object);
    python.libc = span_of_module(real_glibc());
    python.evaluator = (struct span_of_memory){(uintptr_t)real_find_in(object, evaluator, NULL),
                                               real_bytes_in(object, evaluator)};
    python.code_type = find_variable(object, "PyCode_Type");
    python.text_type = find_variable(object, "PyUnicode_Type");
    python.bytes_type = find_variable(object, "PyBytes_Type");
    python.thread_state = real_find_in(object, "PyGILState_GetThisThreadState", NULL);
    python.first_interpreter = real_find_in(object, "PyInterpreterState_Head", NULL);
    python.next_interpreter = real_find_in(object, "PyInterpreterState_Next", NULL);
    python.first_state = real_find_in(object, "PyInterpreterState_ThreadHead", NULL);
    python.is_finalizing =
        real_find_in(object, layout->minor < 13 ? "_Py_IsFinalizing" : "Py_IsFinalizing", NULL);
    return python.thread_state && python.first_interpreter && python.next_interpreter &&
           python.first_state && python.is_finalizing &&
           unwind_find_object(python.module.start, &mapping);
}

enum python_verdict python_examine(const struct link_map *object, bool can_be_unloaded)
{
    if (!real_find_in(object, "PyEval_EvalCode", NULL))
        return PYTHON_NOT_HERE;
    const struct python_layout *layout = find_layout(object);
    if (!layout)
        return PYTHON_UNKNOWN_VERSION;
    if (atomic_exchange(&is_claimed, true))
        return PYTHON_NOT_HERE;
    if (!describe(object, layout))
        return PYTHON_UNKNOWN_VERSION;
    python.can_be_unloaded = can_be_unloaded;
    python.runtime = (struct span_of_memory){find_variable(object, "_PyRuntime"),
                                             real_bytes_in(object, "_PyRuntime")};
    python.is_present = true;
    return PYTHON_ADOPTED;
}

void python_check_presence(void)
{
    if (!python.is_present)
        return;
    struct unwind_object found;
    bool is_there = unwind_find_object(python.module.start, &found) &&
                    found.link_map == mapping.link_map && found.start == mapping.start &&
                    found.end == mapping.end;
    if (!is_there && atomic_exchange(&python.is_present, false)) {
        python.runtime.bytes = 0;
        is_claimed = false;
    }
}
