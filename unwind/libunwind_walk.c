#include "unwind/libunwind_walk.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>

static int (*unw_backtrace)(void **addresses, int capacity);
static void (*unw_flush_cache)(void *address_space, uintptr_t low, uintptr_t high);
static void **unw_local_addr_space;
static atomic_bool retired;

/* Most of libunwind's names have the processor's in them. */
#if defined(__x86_64__)
#define PROCESSOR "x86_64"
#elif defined(__aarch64__)
#define PROCESSOR "aarch64"
#endif

bool libunwind_load(void)
{
    /* RTLD_LOCAL keeps its _Unwind_* functions from replacing those that throw C++ exceptions. */
    void *library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    if (library) {
#ifdef PROCESSOR
        unw_local_addr_space = dlsym(library, "_UL" PROCESSOR "_local_addr_space");
        /* The shared cache's lock is held while the loader's is taken, and so can deadlock.
         * unw_backtrace() has a cache for each thread besides. */
        int (*set_caching)(void *, int) = dlsym(library, "_UL" PROCESSOR "_set_caching_policy");
        if (set_caching && unw_local_addr_space)
            set_caching(*unw_local_addr_space, 0);
        unw_flush_cache = dlsym(library, "_U" PROCESSOR "_flush_cache");
#endif
        unw_backtrace = dlsym(library, "unw_backtrace");
    }
    dlerror(); /* a failure is not the program's to see */
    libunwind_prepare_thread();
    return unw_backtrace;
}

void libunwind_prepare_thread(void)
{
    void *address;
    if (unw_backtrace && !retired)
        unw_backtrace(&address, 1);
}

void libunwind_retire(void)
{
    retired = true;
}

void libunwind_forget_code(void)
{
    if (unw_flush_cache && unw_local_addr_space)
        unw_flush_cache(*unw_local_addr_space, 0, 0);
}

unsigned libunwind_walk(uintptr_t origin_pc, void **buffer, struct cfi_machine *machine,
                        struct step *steps, unsigned limit)
{
    int saved_errno = errno;
    int found = unw_backtrace(buffer, (int)limit + LIBUNWIND_OWN_FRAMES), next = 0;
    errno = saved_errno;
    while (next < found && arch_code_address((uintptr_t)buffer[next++]) != origin_pc)
        continue;

    uint64_t epoch = rule_epoch;
    unsigned count = 0;
    steps[count++] = (struct step){.pc = origin_pc, .rule.kind = RULE_GENERAL};
    for (; next < found && buffer[next] && count < limit; next++, count++) {
        /* unw_backtrace() does not tell which frames were interrupted. */
        bool interrupted =
            ARCH_SUPPORTED && rule_for(steps[count - 1].pc, epoch, machine).kind == RULE_SIGNAL;
        steps[count] = (struct step){.pc = arch_code_address((uintptr_t)buffer[next]) + interrupted,
                                     .rule.kind = RULE_GENERAL};
    }
    return count;
}
