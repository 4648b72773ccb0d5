#include "export/analysis/rules/locks/slow_reader.h"

#include <math.h>

static const double MIN_EXPLAINED_SHARE = 0.5; /* of one waiter's time */

/* What was written from a stack that held a lock. */
struct outlet {
    string_id path;
    bool is_single; /* all went to one pipe, socket or terminal */
    double blocked_ns, waited_ns, waiters;
};

struct outlets {
    struct map places; /* by stack */
    VEC(struct outlet) list;
};

static struct outlet *outlet_at(const struct outlets *outlets, stack_id stack)
{
    uint32_t place = map_get(&outlets->places, stack);
    return place ? &outlets->list.items[place - 1] : NULL;
}

static void find_outlets(const struct analysis *analysis, const struct subject *subject,
                         struct outlets *outlets)
{
    VEC_EACH (row, &subject->totals) {
        const struct model_call_total *total = *row;
        if (total->category != CATEGORY_IO || total->action != ACTION_WRITE)
            continue;
        struct outlet *outlet = VEC_AT_KEY(&outlets->list, &outlets->places, total->stack,
                                           (struct outlet){total->object, .is_single = true});
        /* The connections that a server accepts all go by its address. */
        outlet->is_single &= outlet->path == total->object &&
                             file_has_peer(file_kind_of(&analysis->files, total)) &&
                             file_use(&analysis->files, total->object)->accepts <= 1;
        outlet->blocked_ns += cost_of(&analysis->costs, total).blocked_ns;
    }
}

/* `writers` has, for each stack that takes the lock, the stream that it then writes to. A waiter
 * that wants the lock for something else is a victim. */
static bool waits_for_reader(const struct outlets *outlets, const struct map *writers,
                             const struct model_call_total *wait)
{
    const struct outlet *outlet = outlet_at(outlets, wait->holder_context);
    return outlet && outlet->is_single && outlet->path &&
           outlet->path == map_get(writers, wait->stack) &&
           outlet->blocked_ns * outlet->waiters >= MIN_EXPLAINED_SHARE * outlet->waited_ns;
}

void slow_reader_waits_remove(const struct analysis *analysis, const struct subject *subject,
                              struct blame *holders)
{
    struct outlets outlets = {0};
    find_outlets(analysis, subject, &outlets);
    struct map writers = {0};
    VEC_EACH (suspect, &holders->suspects) {
        const struct model_call_total *wait = suspect->row;
        struct outlet *outlet = outlet_at(&outlets, wait->holder_context);
        if (!outlet)
            continue;
        outlet->waited_ns += cost_of(&analysis->costs, wait).blocked_ns;
        outlet->waiters = fmax(outlet->waiters, wait->threads);
        *map_slot(&writers, wait->holder_stack) = outlet->path;
    }
    VEC_KEEP_IF(suspect, &holders->suspects, !waits_for_reader(&outlets, &writers, suspect->row));
    map_free(&writers);
    map_free(&outlets.places);
    VEC_FREE(&outlets.list);
}
