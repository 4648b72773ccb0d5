/* How libtrace.h finds the library. */
#include <unistd.h>

#include "preload/api/capture.h"
#include "preload/api/marks.h"
#include "preload/api/results.h"
#include "preload/api/zones.h"
#include "preload/hooks/hook.h"
#include "preload/thread/thread.h"

static const struct libtrace_table_ table = {
    .bytes = sizeof table,
    .begin = zones_begin,
    .end = zones_end,
    .instant = zones_instant,
    .counter = marks_counter,
    .thread_flops = zones_thread_flops,
    .now = marks_now,
    .event_begin = marks_begin,
    .event_end = marks_end,
    .event_complete = marks_complete,
    .counter_at = marks_counter_at,
    .track_name = marks_track_name,
    .thread_name = marks_thread_name,
    .set_rank = capture_set_rank,
    .set_time_offset = capture_set_time_offset,
    .start = capture_start,
    .stop = capture_stop,
    .toggle = capture_toggle,
    .is_active = capture_is_active,
    .discard = capture_discard,
    .thread_pause = capture_thread_pause,
    .thread_resume = capture_thread_resume,
    .output_path = results_output_path,
    .set_output_path = results_set_output_path,
    .save = results_save,
    .save_all = results_save_all,
    .render = results_render,
};

HOOK long sysconf(int name)
{
    if (name == LIBTRACE_SYSCONF_NAME_ && thread_ensure())
        return (long)&table;
    return REAL(sysconf)(name);
}
