#include "preload/process/startup.h"

#include <string.h>
#include <sys/auxv.h>

#include "preload/base/real.h"
#include "preload/format/text.h"
#include "preload/process/environment.h"
#include "preload/process/identity.h"
#include "preload/process/root.h"
#include "preload/process/tracer.h"
#include "preload/recording/clock.h"
#include "unwind/object.h"
#include "unwind/unwind.h"

struct tracer tracer;
struct image image;

static void adopt_settings(void)
{
    const struct recording_header *header = recording.header;
    uint64_t depth = header->settings.stack_depth, capture_bytes = header->settings.capture_bytes;
    ticks_are_cycles = header->ticks_are_cycles;
    image.categories = header->settings.categories;
    image.stack_depth = depth < MAX_STACK_DEPTH ? depth : MAX_STACK_DEPTH;
    image.capture_bytes = capture_bytes < MAX_CAPTURE_BYTES ? capture_bytes : MAX_CAPTURE_BYTES;
    image.min_heap_bytes = header->settings.min_heap_bytes;
    image.sample_interval_bytes = (uint32_t)header->settings.sample_interval_bytes;
    image.min_wait_ticks = header->min_wait_ticks;
}

static void find_loader(void)
{
    struct unwind_object loader;
    if (unwind_find_object(_r_debug.r_brk, &loader)) {
        image.loader_start = loader.start;
        image.loader_bytes = loader.end - loader.start;
    }
}

static bool join(const char *path)
{
    struct text copy = text_in(image.recording_path, sizeof image.recording_path);
    text_add(&copy, path);
    if (recording_join(path) < 0)
        return false;
    if (seccomp_confined)
        unwind_forbid_system_calls();
    return true;
}

static bool find_or_create_recording(void)
{
    const char *variable = environment_get(environment_current(), RECORDING_VARIABLE);
    if (!variable || !*variable) {
        static char path[RECORDING_PATH_BYTES];
        return environment_search_ancestors(path, sizeof path) ? join(path) : root_create(NULL);
    }
    if (*variable == RECORDING_NEW)
        return join(variable + 1) || root_create(variable + 1);
    return strcmp(variable, RECORDING_OFF) != 0 && join(variable);
}

static void start_image(void)
{
    /* A set-id program must not write files where its environment says. */
    if (getauxval(AT_SECURE) || !find_or_create_recording())
        return;
    adopt_settings();
    find_loader();
    private_start(&tracer, sizeof tracer);
    identity_register_image();
    if (image.created_recording && tracer.process)
        root_finish_start();
}

bool startup_ensure(void)
{
    if (image.clock_forbidden)
        return false;
    if (tracer.process || (image.started && !recording.header) || LOAD(&tracer.starting) ||
        atomic_exchange(&tracer.starting, 1))
        return tracer.process;
    if (image.started) {
        identity_register_fork();
    } else {
        image.started = true;
        start_image();
    }
    return tracer.process;
}
