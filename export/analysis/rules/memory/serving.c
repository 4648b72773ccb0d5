#include "export/analysis/rules/memory/serving.h"

#include "export/analysis/base/service.h"
#include "export/analysis/rules/memory/memory.h"
#include <signal.h>

enum { MAX_START_UP_SECONDS = 10 }; /* of computing */

static bool waits_for_work(const struct model_call_total *total)
{
    return !(total->traits & TRAIT_NESTED) &&
           (total->category == CATEGORY_WAIT || total->traits & TRAIT_ACCEPTS ||
            (total->action == ACTION_READ && file_is_channel(total->file_kind)));
}

static bool touches_new_files_late(const struct subject *subject)
{
    uint64_t start_ns = subject->process->start_ns;
    uint64_t middle_ns = start_ns + time_between(start_ns, subject->active_end_ns) / 2;
    struct map files = {0};
    uint32_t early_files = 0;
    for (int is_late = 0; is_late < 2; is_late++) {
        early_files = files.count;
        VEC_EACH (total, &subject->totals)
            if (file_is_stored((*total)->file_kind) && (*total)->count > (*total)->errors &&
                ((*total)->first_ns >= middle_ns) == is_late)
                map_slot(&files, (*total)->object);
    }
    uint32_t late_files = files.count - early_files;
    map_free(&files);
    return late_files >= MIN_GROWING_BLOCKS;
}

/* A young process that keeps coming to new files is loading its code and its data. One that was
 * killed outright may have died of that. */
static bool is_still_loading(const struct subject *subject)
{
    const struct model_process *process = subject->process;
    return process->cpu_ns / SECOND < MAX_START_UP_SECONDS && process->end != END_ABRUPT &&
           !(process->end == END_SIGNAL && process->end_code == SIGKILL) &&
           touches_new_files_late(subject);
}

static bool accepts_clients(const struct model *model, const struct subject *subject)
{
    VEC_EACH (total, &model->totals.call_totals)
        if (total->traits & TRAIT_ACCEPTS &&
            (total->process == subject->id || total->process == subject->process->parent))
            return true;
    return false;
}

/* A program may fork into parts that work through a list of files together, and then exit. They
 * wait for each other as a server does for its clients. */
static bool is_part_of_a_job(const struct model *model, const struct subject *subject)
{
    const struct model_process *process = subject->process;
    const struct model_process *parent = &model->processes.items[process->parent];
    bool has_parts =
        subject->children || (parent->end != END_EXEC && process->parent &&
                              model_program_name(parent) == model_program_name(process));
    bool reads_socket = false;
    VEC_EACH (total, &subject->totals)
        reads_socket |=
            (*total)->action == ACTION_READ && (*total)->file_kind == FILE_STREAM_SOCKET;
    return process->end == END_EXIT && has_parts && reads_socket &&
           touches_new_files_late(subject) && !accepts_clients(model, subject);
}

struct serving serving_of(const struct model *model, const struct subject *subject)
{
    const struct model_process *process = subject->process;
    struct serving serving = {UINT64_MAX, 0, process->end == END_EXIT || process->end == END_EXEC};
    VEC_EACH (total, &subject->totals) {
        if (!waits_for_work(*total) || (*total)->count < MIN_IDLE_CALLS)
            continue;
        lower_to(&serving.first_ns, (*total)->first_ns);
        raise_to(&serving.last_ns, (*total)->last_ns);
    }
    if (!serving.last_ns)
        serving.first_ns = is_still_loading(subject) ? UINT64_MAX : process->start_ns;
    else if (is_part_of_a_job(model, subject))
        serving.first_ns = UINT64_MAX;
    if (!serving.last_ns || !serving.has_ended)
        serving.last_ns = subject->active_end_ns;
    return serving;
}
