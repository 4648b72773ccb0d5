/* Which figures of time are missing, and why. */
#include "export/recording/reader.h"
#include "symbolize/base/memory.h"

static const struct {
    enum process_flag flag;
    const char *text;
} gaps[] = {
    {NO_SCHEDSTAT, "the kernel gave no scheduler statistics (/proc/PID/schedstat), so some waiting "
                   "for a core counts as blocked time"},
    {SAMPLES_REFUSED, "some CPU samples are missing: the kernel or a sandbox refused a timer, or "
                      "the program took over signal 33"},
    {SAMPLES_NO_STACK,
     "some CPU samples are missing: a thread's signal stack had no room for them"},
    {SAMPLES_NO_WALK, "there are no CPU samples: they need glibc 2.35 or later, and the fast "
                      "unwinder"},
};

void read_time_notes(struct reader *reader)
{
    struct model *model = reader->model;
    for (size_t i = 0; i < ARRAY_SIZE(gaps); i++)
        for (process_id id = 1; id < reader->lives.count; id++) {
            const struct life *life = &reader->lives.items[id];
            if (!life->record || !(life->record->flags & gaps[i].flag) ||
                (gaps[i].flag == NO_SCHEDSTAT && !life->lacks_runnable))
                continue;
            string_id message = model_add_format(
                model, "for %s, %s", model_string(model, model->processes.items[id].name),
                gaps[i].text);
            VEC_PUSH(&model->notes, (struct model_note){NOTE_LIMIT, id, message});
            break;
        }
    if (model->run.lost_samples) {
        string_id message = model_add_format(
            model, "the timeline lost its first %s CPU samples, but the totals have them",
            COUNT(model->run.lost_samples));
        VEC_PUSH(&model->notes, (struct model_note){NOTE_LIMIT, 0, message});
    }
}
