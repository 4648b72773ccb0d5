#include "export/model/naming.h"

#include <inttypes.h>

#include "export/model/cython.h"
#include "export/model/scripts.h"
#include "symbolize/base/memory.h"
#include "symbolize/base/text.h"

bool runtime_owns_module(const char *path)
{
    static const char *const c_family[] = {
        "libc.so",  "libc-2.",     "ld-linux",    "ld-2.",       "libpthread", "libdl.so",
        "librt.so", "libm.so",     "libnss_",     "libstdc++",   "libc++",     "libgcc_s",
        "libstd-",  "libjemalloc", "libtcmalloc", "libmimalloc", "linux-vdso", NULL};
    /* A Python wheel's copy has a hash after the name, as in libgomp-a34b3233.so.1. */
    static const char *const others[] = {"libgfortran",
                                         "libquadmath",
                                         "libcaf_",
                                         "libflang",
                                         "libFortranRuntime",
                                         "libifcore",
                                         "libgomp.",
                                         "libgomp-",
                                         "libomp.",
                                         "libomp-",
                                         "libiomp5",
                                         "libatomic.",
                                         "libgnat-",
                                         "libgnarl-",
                                         "libcob.",
                                         "libgcobol.",
                                         "libgo.",
                                         "libobjc.",
                                         "libgnustep-base.",
                                         "libgphobos.",
                                         "libgdruntime.",
                                         "libphobos2",
                                         "libdruntime",
                                         "libswiftCore.",
                                         "libHSrts",
                                         NULL};
    return starts_with_any(lbasename(path), c_family) || starts_with_any(lbasename(path), others);
}

/* Go's runtime is always linked into the program, with the stubs that cgo writes. The others' may
 * be. */
static bool is_linked_in_runtime(const char *function)
{
    static const char *const prefixes[] = {"runtime.",  "runtime/",  "internal/", "syscall.",
                                           "_cgo_",     "_cgoexp_",  "x_cgo_",    "crosscall",
                                           "_gfortran", "_FortranA", "GOMP_",     "gomp_",
                                           "__kmp",     "__gnat_",   NULL};
    return starts_with_any(function, prefixes) || strstr(function, "._Cfunc_") ||
           strstr(function, "._C2func_") || strstr(function, "._cgo_");
}

static bool runtime_owns_frame(const struct symbol_frame *frame)
{
    static const char *const functions[] = {"std::",
                                            "__gnu_cxx::",
                                            "__cxxabiv1::",
                                            "__gthread_",
                                            "operator new",
                                            "operator delete",
                                            "core::",
                                            "alloc::",
                                            "__rust_",
                                            "__rdl_",
                                            NULL};
    static const char *const folders[] = {"/usr/include/", "/include/c++/", "/lib/gcc/",
                                          "/lib/clang/",   "/rustc/",       "/rustlib/src/",
                                          "/libgfortran/", "/libgomp/",     "/include/python3"};
    for (size_t i = 0; frame->file && i < ARRAY_SIZE(folders); i++)
        if (strstr(frame->file, folders[i]))
            return true;
    const char *function = frame->function;
    if (!function)
        return false;
    /* With a source file outside those folders, `core::` is the program's own namespace. */
    if (frame->file && (!strncmp(function, "core::", 6) || !strncmp(function, "alloc::", 7)))
        return false;
    return strcmp(function, "_start") == 0 || is_linked_in_runtime(function) ||
           starts_with_any(function + (*function == '<'), functions);
}

void naming_add_frames(struct model *model, struct model_frame address,
                       const struct symbol_frame *levels, size_t count, frame_list *out)
{
    const char *module = lbasename(model_string(model, model->modules.items[address.module].path));
    for (const struct symbol_frame *level = levels; level < levels + count; level++) {
        struct model_frame frame = address;
        if (level->function) {
            char *own_name = cython_function_name(level->function, module);
            frame.function = model_add_string(model, own_name ? own_name : level->function);
            frame.flags &= ~FRAME_UNNAMED;
            frame.flags |= !own_name && cython_generated(level->function) ? FRAME_RUNTIME : 0;
            frame.whole_function = 0;
            free(own_name);
        } else if (level->start && frame.flags & FRAME_UNNAMED) {
            frame.whole_function = model_add_format(model, "%s+0x%" PRIx64, module, level->start);
        }
        frame.file = model_add_string(model, level->file);
        frame.line = level->line;
        frame.inline_depth = levels + count - 1 - level;
        frame.flags |= (frame.inline_depth ? FRAME_INLINED : 0) |
                       (runtime_owns_frame(level) ? FRAME_RUNTIME : 0);
        frame_id id = model_add_frame(model, frame);
        VEC_PUSH(out, id);
    }
}

frame_id naming_caller(const struct model *model, const frame_list *frames)
{
    static const char *const internal[] = {"_", "start_thread", "clone", NULL};
    size_t own = script_own_depth(model, frames->items, frames->count);
    if (own < frames->count)
        return frames->items[own];
    frame_id known = frames->count ? frames->items[0] : 0;
    VEC_EACH (id, frames) {
        const struct model_frame *frame = &model->frames.items[*id];
        if (!(frame->flags & (FRAME_RUNTIME | FRAME_MARKER)))
            return *id;
        if (!(frame->flags & (FRAME_UNNAMED | FRAME_MARKER)) &&
            !starts_with_any(model_string(model, frame->function), internal))
            known = *id;
    }
    return known;
}
