#include "export/analysis/rules/memory/serving.h"

#include <signal.h>

enum {
    MIN_REPEATS = 8, /* of waits, or of new files, for either to be what a process is doing */
    MAX_START_UP_SECONDS = 10, /* of computing */
};

static bool waits_for_work(const struct model_call_total *total)
{
    return !(total->traits & TRAIT_NESTED) &&
           (total->category == CATEGORY_WAIT || total->traits & TRAIT_ACCEPTS ||
            (total->action == ACTION_READ && file_is_channel(total->file_kind)));
}

/* A young process that keeps opening files for the first time is loading its code and its data.
 * One that was killed outright may have died of that. */
static bool is_still_loading(const struct subject *subject)
{
    const struct model_process *process = subject->process;
    if (process->cpu_ns / SECOND >= MAX_START_UP_SECONDS || process->end == END_ABRUPT ||
        (process->end == END_SIGNAL && process->end_code == SIGKILL))
        return false;
    uint64_t middle_ns =
        process->start_ns + time_between(process->start_ns, subject->active_end_ns) / 2;
    struct map files = {0};
    VEC_EACH (total, &subject->totals)
        if ((*total)->action == ACTION_OPEN && (*total)->count > (*total)->errors &&
            (*total)->first_ns < middle_ns)
            map_slot(&files, (*total)->object);
    uint32_t early_files = files.count;
    VEC_EACH (total, &subject->totals)
        if ((*total)->action == ACTION_OPEN && (*total)->count > (*total)->errors)
            map_slot(&files, (*total)->object);
    bool is_loading = files.count - early_files >= MIN_REPEATS;
    map_free(&files);
    return is_loading;
}

struct serving serving_of(const struct subject *subject)
{
    const struct model_process *process = subject->process;
    struct serving serving = {UINT64_MAX, 0, process->end == END_EXIT || process->end == END_EXEC};
    VEC_EACH (total, &subject->totals) {
        if (!waits_for_work(*total) || (*total)->count < MIN_REPEATS)
            continue;
        lower_to(&serving.first_ns, (*total)->first_ns);
        raise_to(&serving.last_ns, (*total)->last_ns);
    }
    if (!serving.last_ns)
        serving.first_ns = is_still_loading(subject) ? UINT64_MAX : process->start_ns;
    if (!serving.last_ns || !serving.has_ended)
        serving.last_ns = subject->active_end_ns;
    return serving;
}
