#include "export/recording/runtime.h"

#include "symbolize/base/memory.h"

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && strncmp(text, *prefixes, strlen(*prefixes)) != 0)
        prefixes++;
    return *prefixes;
}

bool runtime_owns_module(const char *path)
{
    static const char *const names[] = {
        "libc.so",  "libc-2.",     "ld-linux",    "ld-2.",       "libpthread", "libdl.so",
        "librt.so", "libm.so",     "libnss_",     "libstdc++",   "libc++",     "libgcc_s",
        "libstd-",  "libjemalloc", "libtcmalloc", "libmimalloc", "linux-vdso", NULL};
    return starts_with_any(lbasename(path), names);
}

bool runtime_owns_frame(const struct symbol_frame *frame)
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
                                          "/lib/clang/",   "/rustc/",       "/rustlib/src/"};
    for (size_t i = 0; frame->file && i < ARRAY_SIZE(folders); i++)
        if (strstr(frame->file, folders[i]))
            return true;
    const char *function = frame->function;
    if (!function)
        return false;
    /* With a source file outside those folders, `core::` is the program's own namespace. */
    if (frame->file && (!strncmp(function, "core::", 6) || !strncmp(function, "alloc::", 7)))
        return false;
    return strcmp(function, "_start") == 0 ||
           starts_with_any(function + (*function == '<'), functions);
}
