#include "preload/process/startup.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>

#include "preload/base/real.h"
#include "preload/base/say.h"
#include "preload/format/text.h"
#include "preload/process/ancestors.h"
#include "preload/process/environment.h"
#include "preload/process/first_run.h"
#include "preload/process/identity.h"
#include "preload/process/inherited_filters.h"
#include "preload/process/ptracer.h"
#include "preload/process/root.h"
#include "preload/process/tracer.h"
#include "preload/process/valgrind.h"
#include "preload/recording/attach.h"
#include "preload/recording/clock.h"
#include "preload/recording/shortcuts.h"
#include "unwind/object.h"
#include "unwind/unwind.h"

struct tracer tracer;
ALWAYS_WRITTEN struct image image;
BULKY struct image_paths image_paths;

void startup_adopt_settings(void)
{
    const struct recording_header *header = recording.header;
    uint64_t depth = header->settings.stack_depth, capture_bytes = header->settings.capture_bytes;
    ticks_are_cycles = header->ticks_are_cycles;
    image.categories = header->settings.categories;
    image.stack_depth = depth < MAX_STACK_DEPTH ? depth : MAX_STACK_DEPTH;
    image.capture_bytes = capture_bytes < MAX_CAPTURE_BYTES ? capture_bytes : MAX_CAPTURE_BYTES;
    image.min_heap_bytes = header->settings.min_heap_bytes;
    image.sample_interval_bytes = (uint32_t)header->settings.sample_interval_bytes;
    image.min_exact_bytes = header->settings.exact ? 0 : image.min_heap_bytes;
    if (image.sample_interval_bytes && image.min_exact_bytes > image.sample_interval_bytes)
        image.min_exact_bytes = image.sample_interval_bytes;
    image.min_wait_ticks = header->min_wait_ticks;
    image.samples_cpu = header->settings.cpu;
    double tick_ns = recording_ns_per_tick(header);
    clock_tick_ns = tick_ns > 0 ? tick_ns : 1;
    recording.slow_ticks = (uint64_t)(SLOW_NS / clock_tick_ns);
    image.brief_ticks = (uint64_t)(BRIEF_CALL_NS / clock_tick_ns);
    image.use_step_bits = 63 - __builtin_clzll(8 * image.brief_ticks | 1);
}

#pragma weak _r_debug

static void find_loader(void)
{
    struct unwind_object loader;
    if (unwind_find_object(_r_debug.r_brk, &loader)) {
        image.loader_start = loader.start;
        image.loader_bytes = loader.end - loader.start;
    }
}

static long join_file(const char *path, bool is_link)
{
    long result = inherited_filters_obey(path, image.start.filters);
    return result < 0 ? result : recording_join(path, is_link);
}

static long join(const char *path)
{
    if (!real_glibc()) /* the trace tells of it, as of any program that did not join */
        return 0;
    struct text copy = text_in(image_paths.recording, sizeof image_paths.recording);
    text_add(&copy, path);
    long result = join_file(path, false);
    /* A script that empties its temporary folder removes the name, but not the recording. */
    struct proc_path link;
    if (result == -ENOENT && ancestors_find_watchers_link(image.start.parent_pid, path, &link))
        return join_file(link.text, true);
    return result;
}

/* As root_create, once it is known which calls are safe. */
static bool become_root(const char *empty_file)
{
    long result = inherited_filters_try(image.start.filters);
    if (result < 0 || seccomp_refuses_clock) {
        SAY("this program's seccomp filter ", result < 0 ? "cannot be tried out: " : "forbids ",
            result < 0 ? say_error(result) : "reading the clock", "; running untraced");
        return image.heads_tree = true;
    }
    return root_create(empty_file);
}

/* A recording that is merely out of reach, in a sandbox or another root folder, is reported by its
 * own trace, and this program's stderr is not the place for it. */
static void join_named(const char *path, char *found)
{
    long result = join(path);
    if ((result != -ENOENT && result != -EINVAL) ||
        (result == -EINVAL && !seccomp_confined && become_root(path)))
        return;
    if (ancestors_find_recording(image.start.parent_pid, found)) {
        join(found);
    } else if (image.start.parent_pid && !(image.start.filters && image.start.no_new_rights)) {
        SAY(RECORDING_VARIABLE, " names ", path, ", which is ",
            result == -ENOENT ? "gone" : "not a recording of this version",
            "; running untraced (unset it to start a new trace)");
        image.heads_tree = true;
    }
}

static void find_or_create_recording(void)
{
    static BULKY char found[RECORDING_PATH_BYTES];
    const char *variable = environment_get(environment_current(), RECORDING_VARIABLE);
    if (variable && strcmp(variable, RECORDING_OFF) == 0)
        return;
    image.start = start_status_read();
    bool named = variable && *variable;
    if (!named && ancestors_find_recording(image.start.parent_pid, found))
        join(found);
    else if (named)
        join_named(variable, found);
    else if (!real_glibc())
        SAY("this program is not linked with glibc; running untraced");
    else
        become_root(NULL);
}

static void start_image(void)
{
    enum valgrind_tool tool = valgrind_tool();
    if (tool == VALGRIND_CHECKS)
        valgrind_ignore_our_variables();
    /* A set-id program must not write files where its environment says. */
    if (getauxval(AT_SECURE) || tool == VALGRIND_CHECKS)
        return;
    if (tool != VALGRIND_NONE)
        unwind_probe_with_futex();
    unwind_route_system_calls(sys_call);
    find_or_create_recording();
    if (!recording.header)
        return;
    startup_adopt_settings();
    find_loader();
    if (!image.heads_tree)
        shortcuts_start_process();
    private_start(&tracer, sizeof tracer);
    identity_register_image();
    if (tracer.process)
        first_run_claim();
    if (image.heads_tree && tracer.process)
        root_finish_start();
}

COLD void startup_join_late(void)
{
    unwind_route_system_calls(sys_call);
    find_loader();
    private_start(&tracer, sizeof tracer);
}

bool startup_ensure(void)
{
    if (image.clock_forbidden)
        return false;
    if (tracer.process || (image.started && !recording.header) || LOAD(&tracer.starting) ||
        atomic_exchange(&tracer.starting, 1))
        return tracer.process;
    if (image.started) {
        shortcuts_start_process();
        identity_register_fork();
    } else {
        image.started = true;
        start_image();
    }
    if (tracer.process)
        ptracer_offer_watcher();
    return tracer.process;
}
