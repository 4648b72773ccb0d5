/* What the program added itself through libtrace.h: zones, counters and events at given times. */
#include <math.h>

#include "export/convert/base/reader.h"
#include "symbolize/base/sort.h"

static uint64_t given_time(const struct reader *reader, uint64_t ns)
{
    uint64_t shifted = least(ns, LARGEST_SANE) + reader->model->run.start_ns;
    return shifted - least(reader->first_clock.boottime_ns, shifted);
}

static void add_slice(struct reader *reader, struct model_event event, ref where, struct args *args)
{
    struct recorded_site site = reader_site(reader, where);
    event.name = reader_name(reader, site.name);
    event.category = CATEGORY_USER;
    if (site.file) {
        args_set(args, ARG_FILE, reader_name(reader, site.file));
        args_set(args, ARG_LINE, (uint32_t)site.line);
        args_set(args, ARG_FUNCTION, reader_name(reader, site.function));
    }
    if (reader_name(reader, site.category))
        args_set(args, ARG_CATEGORY, reader_name(reader, site.category));
    model_add_event(reader->model, event, args);
}

static void add_point(struct reader *reader, struct model_counter which, uint64_t time_ns,
                      double value)
{
    struct model *model = reader->model;
    uint64_t key = hash_mix(hash_mix(0, which.process), (uint64_t)which.thread << 32 | which.name);
    uint32_t *position = map_slot(&reader->user_counters, key);
    if (!*position) {
        VEC_PUSH(&model->counters, which);
        *position = model->counters.count;
    }
    VEC_PUSH(&model->counters.items[*position - 1].points, (struct model_point){time_ns, value});
}

static void read_counter(struct reader *reader, process_id process, const struct event *event)
{
    uint64_t time_ns = event->kind == EVENT_COUNTER ? reader_time(reader, event->start)
                                                    : given_time(reader, event->start);
    if (isfinite(event->real))
        add_point(
            reader,
            (struct model_counter){.process = process, .name = reader_name(reader, event->counter)},
            time_ns, event->real);
}

static void read_zone(struct reader *reader, process_id process, const struct event *event,
                      bool unfinished)
{
    uint64_t start_ns = reader_time(reader, event->start);
    uint64_t end_ns = reader_time(reader, event->end > event->start ? event->end : event->start);
    struct model_event slice = {.start_ns = start_ns,
                                .duration_ns =
                                    unfinished ? DURATION_UNFINISHED : (int64_t)(end_ns - start_ns),
                                .thread = reader_thread(reader, process, event->tid, start_ns)};
    if (event->kind == EVENT_INSTANT)
        slice.duration_ns = DURATION_INSTANT;
    struct args args;
    args.present = 0;
    if (event->zone_flags & (ZONE_HAS_INSTANCE | ZONE_HAS_FLOPS))
        args_set(&args, event->zone_flags & ZONE_HAS_FLOPS ? ARG_FLOPS : ARG_INSTANCE,
                 event->number);
    add_slice(reader, slice, event->site, &args);
    if ((event->zone_flags & ZONE_HAS_FLOPS) && slice.duration_ns > 0) {
        struct model_counter rate = {.process = process,
                                     .name = model_add_string(reader->model, "FLOP/s"),
                                     .thread = slice.thread};
        add_point(reader, rate, start_ns, (double)event->number * 1e9 / (double)slice.duration_ns);
        add_point(reader, rate, end_ns, 0);
    }
    if (reader->lives.items[process].latest_ns < end_ns)
        reader->lives.items[process].latest_ns = end_ns;
}

static void add_given_slice(struct reader *reader, const struct given_edge *begin,
                            const uint64_t *end)
{
    uint64_t start_ns = given_time(reader, begin->given_ns),
             end_ns = end ? given_time(reader, *end) : 0;
    int64_t duration_ns = end ? (int64_t)(end_ns - least(start_ns, end_ns)) : DURATION_UNFINISHED;
    add_slice(reader,
              (struct model_event){
                  .start_ns = start_ns, .duration_ns = duration_ns, .thread = begin->thread},
              begin->site, &(struct args){0});
}

static void read_given(struct reader *reader, process_id process, const struct event *event)
{
    thread_id thread =
        event->track ? reader_track(reader, process, event->track)
                     : reader_thread(reader, process, event->tid, given_time(reader, event->start));
    struct given_edge edge = {event->start, thread, event->site ? event->site : REF_OTHER};
    if (event->kind == EVENT_GIVEN_SLICE) {
        add_given_slice(reader, &edge, &event->end);
        return;
    }
    edge.site = event->kind == EVENT_GIVEN_END ? 0 : edge.site;
    VEC_PUSH(&reader->given_edges, edge);
    uint32_t *maker = map_slot(&reader->edge_makers, thread);
    *maker = !*maker || *maker == (uint32_t)event->tid ? (uint32_t)event->tid : UINT32_MAX;
}

void read_user_event(struct reader *reader, process_id process, const struct event *event,
                     bool unfinished)
{
    if (event->kind == EVENT_ZONE || event->kind == EVENT_INSTANT)
        read_zone(reader, process, event, unfinished);
    else if (event->kind == EVENT_COUNTER || event->kind == EVENT_GIVEN_COUNTER)
        read_counter(reader, process, event);
    else if (event->kind <= EVENT_GIVEN_SLICE)
        read_given(reader, process, event);
    else
        reader->damaged = true;
}

static bool has_lower_track(const void *left, const void *right)
{
    return ((const struct given_edge *)left)->thread < ((const struct given_edge *)right)->thread;
}

static bool is_earlier(const void *left, const void *right)
{
    return ((const struct given_edge *)left)->given_ns <
           ((const struct given_edge *)right)->given_ns;
}

/* One thread's calls pair up in the order in which it made them. Several have only their times. */
static void pair_edges(struct reader *reader, struct given_edge *edges, size_t count)
{
    if (map_get(&reader->edge_makers, edges->thread) == UINT32_MAX)
        sort_stably(edges, count, sizeof *edges, is_earlier);
    VEC(const struct given_edge *) open = {0};
    for (size_t i = 0; i < count; i++) {
        if (edges[i].site)
            VEC_PUSH(&open, &edges[i]);
        else if (open.count)
            add_given_slice(reader, open.items[--open.count], &edges[i].given_ns);
    }
    VEC_EACH (begin, &open)
        add_given_slice(reader, *begin, NULL);
    VEC_FREE(&open);
}

void read_given_slices(struct reader *reader)
{
    VEC_SORT_STABLY(&reader->given_edges, has_lower_track);
    struct given_edge *edges = reader->given_edges.items;
    for (size_t first = 0, end = 0; first < reader->given_edges.count; first = end) {
        while (end < reader->given_edges.count && edges[end].thread == edges[first].thread)
            end++;
        pair_edges(reader, edges + first, end - first);
    }
    VEC_FREE(&reader->given_edges);
}

void read_zone_totals(struct reader *reader, process_id process)
{
    READER_EACH_ROW (listed, reader, process, ROW_ZONE) {
        const struct zone_row *row = listed->record;
        struct recorded_site site = reader_site(reader, listed->head.stack);
        struct model_zone zone = {
            .process = process,
            .name = reader_name(reader, site.name),
            .function = reader_name(reader, site.function),
            .file = reader_name(reader, site.file),
            .line = site.line,
            .count = row->count,
            .total_ns = reader_duration(reader, row->ticks),
            .self_ns = reader_duration(reader, least(row->self_ticks, row->ticks)),
            .max_ns = reader_duration(reader, row->max_ticks),
            .flops = row->flops,
        };
        if (zone.count)
            TOTALS_ADD(reader->totals, zones, &zone);
    }
}
