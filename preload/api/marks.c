#include "preload/api/marks.h"

#include <string.h>

#include "preload/api/sites.h"
#include "preload/base/latch.h"
#include "preload/recording/clock.h"
#include "preload/recording/names.h"
#include "preload/thread/thread.h"

/* Each counter's value, by name, and each track's name, by number. */
struct marks {
    latch lock;
    struct cache known;
};

static struct marks *take_marks(void)
{
    struct marks *marks = private_get(&tracer.marks, sizeof *marks);
    if (!marks || !tracer_take_latch(&marks->lock))
        return NULL;
    if (!marks->known.entries)
        cache_reset(&marks->known);
    return marks;
}

static struct cache_entry *entry_for(struct marks *marks, enum event_kind kind, uint64_t number)
{
    uint64_t key = key_mix(key_mix(0, kind), number) | 1ull << 63;
    struct cache_entry *entry = cache_find(&marks->known, key);
    return entry ? entry : cache_add(&marks->known, (struct cache_entry){.key = key});
}

static void add(struct thread *thread, struct event event)
{
    event.tid = thread->tid;
    event.generation = thread->scope.generation;
    ring_add(&thread->ring, &event);
}

static ref name_of_site(ref site)
{
    size_t length;
    const char *bytes = name_text(site, &length);
    struct recorded_site recorded = {.name = REF_OTHER};
    if (bytes && length == sizeof recorded)
        memcpy(&recorded, bytes, sizeof recorded);
    return recorded.name;
}

/* The sum goes on while recording is stopped. The clock is read under the latch, so that the
 * values of several threads keep their order. */
void marks_counter(struct libtrace_site_ *site, const char *name, unsigned flags, double value)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    ref counter = name_of_site(sites_find(site, name, flags));
    struct marks *marks = take_marks();
    if (marks) {
        struct cache_entry *entry = entry_for(marks, EVENT_COUNTER, counter);
        value += flags & LIBTRACE_ADDS_ ? entry->real : 0;
        entry->real = value;
        uint64_t now = clock_ticks();
        latch_drop(&marks->lock);
        if (thread_records(thread, CATEGORY_USER))
            add(thread,
                (struct event){
                    .kind = EVENT_COUNTER, .start = now, .counter = counter, .real = value});
    }
    thread_leave(thread);
}

void marks_counter_at(const char *name, uint64_t ns, double value)
{
    struct thread *thread = thread_enter_for(CATEGORY_USER);
    if (thread) {
        add(thread, (struct event){.kind = EVENT_GIVEN_COUNTER,
                                   .start = ns,
                                   .counter = sites_intern_name(name),
                                   .real = value});
        thread_leave(thread);
    }
}

uint64_t marks_now(void)
{
    return clock_boottime_ns();
}

static void add_given(enum event_kind kind, uint64_t track, const char *category, const char *name,
                      uint64_t start_ns, uint64_t end_ns)
{
    struct thread *thread = thread_enter_for(CATEGORY_USER);
    if (!thread)
        return;
    ref site = kind == EVENT_GIVEN_END ? 0 : sites_intern_event(category, name);
    add(thread, (struct event){
                    .kind = kind, .start = start_ns, .end = end_ns, .site = site, .track = track});
    thread_leave(thread);
}

void marks_begin(uint64_t track, const char *category, const char *name, uint64_t ns)
{
    add_given(EVENT_GIVEN_BEGIN, track, category, name, ns, ns);
}

void marks_end(uint64_t track, uint64_t ns)
{
    add_given(EVENT_GIVEN_END, track, NULL, NULL, ns, ns);
}

void marks_complete(uint64_t track, const char *category, const char *name, uint64_t start_ns,
                    uint64_t end_ns)
{
    add_given(EVENT_GIVEN_SLICE, track, category, name, start_ns, end_ns);
}

static void name_track(uint64_t number, ref name)
{
    struct marks *marks = take_marks();
    if (!marks)
        return;
    struct cache_entry *entry = entry_for(marks, EVENT_GIVEN_SLICE, number);
    struct recorded_track *track = entry->first ? recording_at(entry->first) : NULL;
    if (track) {
        track->name = name;
    } else if ((track = recording_allocate(sizeof *track, &entry->first))) {
        *track = (struct recorded_track){.number = number, .name = name};
        recording_link(&tracer.process->tracks, &track->next, entry->first);
    }
    latch_drop(&marks->lock);
}

void marks_track_name(uint64_t track, const char *name)
{
    struct thread *thread = name ? thread_enter() : NULL;
    if (!thread)
        return;
    if (track)
        name_track(track, sites_intern_name(name));
    else
        current->slot->given_name = sites_intern_name(name);
    thread_leave(thread);
}

void marks_thread_name(const char *name)
{
    marks_track_name(0, name);
}
