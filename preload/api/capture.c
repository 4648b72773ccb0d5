#include "preload/api/capture.h"

#include "preload/api/sites.h"
#include "preload/format/shared.h"
#include "preload/recording/clock.h"
#include "preload/thread/registry.h"

/* Returns 0, no tag, once they have all been given out. */
static uint8_t number_of_tag(ref name)
{
    for (int tag = 1; tag < MAX_TAGS; tag++) {
        ref found = 0;
        if (atomic_compare_exchange_strong(&recording.header->tags[tag], &found, name) ||
            found == name)
            return tag;
    }
    return 0;
}

/* `name` and `tag` are the new capture's. */
static int switch_to(bool paused, ref name, uint8_t tag)
{
    if (!thread_ensure())
        return -ENOSYS;
    ref where = 0;
    struct recorded_switch *record = recording_allocate(sizeof *record, &where);
    if (record)
        *record = (struct recorded_switch){.name = name, .time = clock_ticks()};
    recording_switch(recording.header, record, where, paused, tag);
    registry_close_fast_paths();
    return 0;
}

int capture_start(const char *tag)
{
    if (!tag || !*tag)
        return switch_to(false, 0, 0);
    ref name = sites_intern_name(tag);
    return switch_to(false, name, number_of_tag(name));
}

int capture_stop(void)
{
    return switch_to(true, 0, 0);
}

int capture_is_active(void)
{
    return !tracer_paused();
}

int capture_toggle(void)
{
    if (capture_is_active())
        return capture_stop();
    uint8_t tag = recording_scope(recording.header).tag;
    return switch_to(false, recording.header->tags[tag], tag);
}

int capture_discard(void)
{
    struct recording_header *header = recording.header;
    header->discarded_before = clock_ticks();
    header->lost_events = 0;
    header->exact_budget = image.sample_interval_bytes ? EXACT_SMALL_ALLOCATIONS : 0;
    union scope old = recording_scope(header), new;
    do {
        new = old;
        new.generation++;
    } while (!atomic_compare_exchange_weak(&header->scope, &old.all, new.all));
    registry_close_fast_paths();
    return 0;
}

static void change_pauses(int change)
{
    if (thread_ensure() && current->slot && (change > 0 || current->pauses))
        thread_change_pauses(current, change);
}

void capture_thread_pause(void)
{
    change_pauses(1);
}

void capture_thread_resume(void)
{
    change_pauses(-1);
}

/* From the root it labels the tree. In a tree of ranks, each labels itself. */
void capture_set_rank(int rank)
{
    if (rank < 0 || !thread_ensure())
        return;
    tracer.process->rank = rank;
    if (tracer_is_root())
        recording.header->settings.rank = rank;
}

void capture_set_time_offset(int64_t ns)
{
    recording.header->settings.time_offset_ns = ns;
}
