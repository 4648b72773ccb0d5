#include "preload/api/zones.h"

#include "preload/api/sites.h"
#include "preload/recording/clock.h"
#include "preload/thread/rows.h"

#define CALLER_FRAME ((uintptr_t)__builtin_dwarf_cfa())

_Static_assert((int)ZONE_HAS_INSTANCE == LIBTRACE_HAS_INSTANCE_ &&
                   (int)ZONE_HAS_FLOPS == LIBTRACE_HAS_FLOPS_,
               "the header's flags are recorded as they are");

static ALWAYS_INLINE void add_to_row(struct zone_row *row, const struct open_zone *zone,
                                     uint64_t ticks, bool shared)
{
    row_add(shared, &row->count, 1);
    row_add(shared, &row->ticks, ticks);
    row_add(shared, &row->self_ticks, ticks > zone->child_ticks ? ticks - zone->child_ticks : 0);
    row_raise(shared, &row->max_ticks, ticks);
    if (zone->flags & ZONE_HAS_FLOPS)
        row_add(shared, &row->flops, zone->value);
}

static COLD void add_slowly(struct thread *thread, const struct open_zone *zone, uint64_t ticks,
                            uint64_t key)
{
    ref where = rows_get(
        thread, &(struct row_wish){
                    .key = key, .stack = zone->site, .kind = ROW_ZONE, .tag = thread->scope.tag});
    if (where)
        add_to_row(recording_at(where), zone, ticks, true);
    else
        recording.header->lost_calls++;
}

static ALWAYS_INLINE void add_to_totals(struct thread *thread, const struct open_zone *zone,
                                        uint64_t ticks)
{
    uint64_t key = row_key(ROW_ZONE, thread->scope.tag, zone->site, 0);
    ref where = rows_own(thread, key);
    if (LIKELY(where))
        add_to_row(recording_at(where), zone, ticks, false);
    else
        add_slowly(thread, zone, ticks, key);
}

static ALWAYS_INLINE void add_event(struct thread *thread, enum event_kind kind,
                                    const struct open_zone *zone, uint64_t end)
{
    struct event *event = ring_reserve(&thread->ring, 1);
    if (UNLIKELY(!event))
        return;
    *event = (struct event){.start = zone->start,
                            .end = end,
                            .site = zone->site,
                            .number = zone->value,
                            .zone_flags = zone->flags,
                            .tid = thread->tid,
                            .kind = kind};
    ring_note_duration(&thread->ring, zone->start, end);
    ring_commit(&thread->ring, 1);
}

/* Zones that are too deep, or began while nothing was recorded, are only counted, to pair
 * the ends. */
static ALWAYS_INLINE void close_innermost(struct thread *thread, uint64_t now)
{
    uint32_t depth = --thread->zone_depth;
    if (UNLIKELY(depth >= MAX_OPEN_ZONES))
        return;
    const struct open_zone *zone = &thread->zones->zones[depth];
    STORE(&thread->zones->count, depth);
    if (zone->flags & ZONE_HAS_FLOPS)
        thread->flops += zone->value;
    if (UNLIKELY(!zone->site))
        return;
    uint64_t ticks = now > zone->start ? now - zone->start : 0;
    if (depth)
        thread->zones->zones[depth - 1].child_ticks += ticks;
    add_to_totals(thread, zone, ticks);
    add_event(thread, EVENT_ZONE, zone, now);
}

/* After a longjmp, zones that began in deeper frames have been left, and so has one that begins
 * anew. */
static COLD void close_jumped_over(struct thread *thread, uintptr_t frame, ref beginning)
{
    while (thread->zone_depth && thread->zone_depth <= thread->depth_at_jump) {
        uint32_t top =
            thread->zone_depth <= MAX_OPEN_ZONES ? thread->zone_depth - 1 : MAX_OPEN_ZONES - 1;
        const struct open_zone *zone = &thread->zones->zones[top];
        if (zone->frame > frame ||
            (zone->frame == frame && (!beginning || zone->site != beginning)))
            break;
        close_innermost(thread, thread->jump_time);
    }
    if (thread->zone_depth < thread->depth_at_jump)
        thread->depth_at_jump = thread->zone_depth;
}

static COLD bool start_zones(struct thread *thread)
{
    ref where;
    if (!(image.categories >> CATEGORY_USER & 1) ||
        !(thread->zones = recording_allocate(sizeof *thread->zones, &where)))
        return false;
    PUBLISH(&thread->slot->open_zones, where);
    return true;
}

unsigned zones_begin(struct libtrace_site_ *site, const char *name, unsigned flags, int64_t value)
{
    struct thread *thread = thread_enter();
    if (UNLIKELY(!thread))
        return 0;
    uint32_t depth = 0;
    if (LIKELY(thread->zones) || start_zones(thread)) {
        ref id = LIKELY(thread_records(thread, CATEGORY_USER)) ? sites_find(site, name, flags) : 0;
        if (UNLIKELY(thread->depth_at_jump))
            close_jumped_over(thread, CALLER_FRAME, id);
        depth = ++thread->zone_depth;
        if (LIKELY(depth <= MAX_OPEN_ZONES)) {
            thread->zones->zones[depth - 1] = (struct open_zone){.start = clock_ticks(),
                                                                 .value = value,
                                                                 .frame = CALLER_FRAME,
                                                                 .site = id,
                                                                 .flags = flags};
            PUBLISH(&thread->zones->count, depth);
        } else {
            tracer_set_flag(ZONES_TOO_DEEP);
        }
    }
    thread_leave(thread);
    return depth;
}

static bool innermost_is_scoped(const struct thread *thread)
{
    uint32_t depth = thread->zone_depth;
    return depth <= MAX_OPEN_ZONES && (thread->zones->zones[depth - 1].flags & LIBTRACE_SCOPED_);
}

/* A scope's end also closes what was left open inside it. LIBTRACE_END never closes a scope. */
void zones_end(unsigned scope)
{
    struct thread *thread = thread_enter();
    if (UNLIKELY(!thread))
        return;
    uint64_t now = clock_ticks();
    thread_follow_scope(thread);
    if (UNLIKELY(thread->depth_at_jump))
        close_jumped_over(thread, CALLER_FRAME, 0);
    if (!scope && thread->zone_depth && !innermost_is_scoped(thread))
        scope = thread->zone_depth;
    while (scope && thread->zone_depth >= scope)
        close_innermost(thread, now);
    if (UNLIKELY(thread->depth_at_jump > thread->zone_depth))
        thread->depth_at_jump = thread->zone_depth;
    thread_leave(thread);
}

void zones_instant(struct libtrace_site_ *site, const char *name, unsigned flags, int64_t instance)
{
    struct thread *thread = thread_enter_for(CATEGORY_USER);
    if (!thread)
        return;
    struct open_zone mark = {.start = clock_ticks(),
                             .value = instance,
                             .site = sites_find(site, name, flags),
                             .flags = flags};
    add_event(thread, EVENT_INSTANT, &mark, mark.start);
    thread_leave(thread);
}

uint64_t zones_thread_flops(void)
{
    return current->flops;
}
