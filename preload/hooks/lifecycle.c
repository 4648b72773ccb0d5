/* The library's constructor, and the ways in which a process ends by itself. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "preload/hooks/hook.h"
#include "preload/hooks/streams.h"
#include "preload/process/environment.h"
#include "preload/track/lineage.h"

HOOK const int libtrace_abi_version = 1;

/* AddressSanitizer's runtime would refuse to start behind us. Our hooks pass everything on
 * to it. */
HOOK const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

static __thread int quick_exit_status;

/* stdio flushes only after the last handler, which for the root's trace is too late. */
static void after_other_handlers(int status, void *unused)
{
    (void)unused;
    if (lineage_is_root())
        fcloseall();
    lineage_exit(status);
}

static void after_other_quick_handlers(void *unused)
{
    (void)unused;
    lineage_exit(quick_exit_status);
}

HOOK int __cxa_atexit(void (*handler)(void *), void *argument, void *module);
HOOK int __cxa_at_quick_exit(void (*handler)(void *), void *module);

/* Handlers run in reverse, so ours must be registered before any other. */
static void register_handlers(void)
{
    static bool done;
    if (done)
        return;
    done = true;
    REAL(on_exit)(after_other_handlers, NULL);
    REAL(__cxa_at_quick_exit)(after_other_quick_handlers, NULL);
}

WRAP(int, on_exit, (void (*handler)(int, void *), void *argument), (handler, argument),
     register_handlers(), )
WRAP(int, __cxa_atexit, (void (*handler)(void *), void *argument, void *module),
     (handler, argument, module), register_handlers(), )
WRAP(int, __cxa_at_quick_exit, (void (*handler)(void *), void *module), (handler, module),
     register_handlers(), )

#define ENDING(name, before)     \
    HOOK void name(int status)   \
    {                            \
        before;                  \
        REAL(name)(status);      \
        __builtin_unreachable(); \
    }

ENDING(_exit, lineage_exit(status))
ENDING(_Exit, lineage_exit(status))
ENDING(quick_exit, quick_exit_status = status)

static void choose_unwinder(void)
{
    bool wanted = recording.header->settings.unwinder == UNWINDER_LIBUNWIND;
    if (!image.stack_depth || seccomp_confined || (!wanted && unwind_fast_available()))
        return;
    struct thread *hidden = thread_hide();
    stacks_walk_calls_out = true;
    if (!unwind_use_libunwind()) {
        stacks_walk_calls_out = false;
        tracer_set_flag(LIBUNWIND_MISSING);
    }
    thread_reveal(hidden);
}

__attribute__((constructor)) static void start(void)
{
    int saved_errno = errno;
    bool records = thread_ensure();
    /* If the root could not make a recording, its children need not each say so again. */
    const char *given = environment_get(environ, RECORDING_VARIABLE);
    if (image.created_recording && !(records && given && *given == RECORDING_NEW))
        environment_publish(records ? image.recording_path : RECORDING_OFF);
    if (records) {
        register_handlers();
        streams_install();
        choose_unwinder();
        if (real_is_hidden("malloc"))
            tracer_set_flag(UNSEEN_MALLOC);
    }
    errno = saved_errno;
}
