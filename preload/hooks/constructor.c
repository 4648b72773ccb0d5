/* The library's constructor, and what other libraries look for in it. */
#include "preload/hooks/constructor.h"

#include <string.h>
#include <unistd.h>

#include "preload/allocators/other_allocator.h"
#include "preload/format/attaching.h"
#include "preload/hooks/exit.h"
#include "preload/hooks/hook.h"
#include "preload/hooks/streams.h"
#include "preload/life/fatal_signals.h"
#include "preload/life/scan_request.h"
#include "preload/process/environment.h"
#include "preload/stacks/shared_rules.h"
#include "preload/stacks/stacks.h"

HOOK const int libtrace_abi_version = 1;

/* AddressSanitizer's runtime would refuse to start behind us. Our hooks pass everything on
 * to it. */
HOOK const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

static void choose_unwinder(void)
{
    bool wanted = recording.header->settings.unwinder == UNWINDER_LIBUNWIND;
    if (!image.stack_depth || seccomp_may_refuse() || (!wanted && unwind_fast_available()))
        return;
    struct thread *hidden = thread_hide();
    stacks_walk_calls_out = true;
    tracer.code_generation++; /* so that each thread changes its way of walking */
    if (!unwind_use_libunwind()) {
        stacks_walk_calls_out = false;
        tracer_set_flag(LIBUNWIND_MISSING);
    }
    thread_reveal(hidden);
}

static void start_recording(void)
{
    static bool is_done;
    if (is_done)
        return;
    is_done = true;
    int saved_errno = errno;
    bool records = thread_ensure();
    /* If we had no recording to make or to join, our children need not each say so again. */
    const char *given = environment_get(environ, RECORDING_VARIABLE);
    image.must_publish =
        image.heads_tree && !(records && given && strcmp(given, image_paths.recording) == 0);
    if (records) {
        other_allocator_describe();
        exit_register_handlers();
        scan_request_show_tables();
        streams_install();
        shared_rules_start();
    }
    errno = saved_errno;
}

bool constructor_is_off(void)
{
    extern const ElfW(Ehdr) __ehdr_start HIDDEN;
    return __ehdr_start.e_flags == ATTACHED_COPY_MARK;
}

void constructor_start_early(void)
{
    if (environ) /* libc has started */
        start_recording();
}

__attribute__((constructor)) static void start(void)
{
    if (constructor_is_off())
        return;
    start_recording();
    bool records = thread_ensure();
    /* No sooner, since a library's constructor may expect its third argument to be `environ`. */
    if (image.must_publish)
        environment_publish(records ? image_paths.recording : RECORDING_OFF);
    image.must_publish = false;
    if (!records)
        return;
    int saved_errno = errno;
    choose_unwinder(); /* it may load a library, which must not run others' constructors early */
    scripts_start();
    fatal_signals_start();
    errno = saved_errno;
}
