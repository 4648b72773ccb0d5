/* Which figures of time are missing, and why. */
#include "export/convert/base/reader.h"
#include "symbolize/base/memory.h"

enum { MIN_EXPECTED_NS = 100000000, SCANT_FRACTION = 20, MIN_UNKNOWN_START_NS = 50000000 };

static const struct {
    enum process_flag flag;
    const char *text;
} gaps[] = {
    {NO_SCHEDSTAT, "the kernel gave no scheduler statistics (/proc/PID/schedstat), so some waiting "
                   "for a core counts as blocked time"},
    {SAMPLES_REFUSED,
     "some CPU samples are missing: the kernel, a limit or a sandbox left no usable timer, or "
     "the program took over signal 33"},
    {SAMPLES_NO_STACK,
     "some CPU samples are missing: a thread had no signal stack with room for them"},
    {SAMPLES_NO_WALK, "there are no CPU samples: they need glibc 2.35 or later, and the fast "
                      "unwinder"},
};

static void add_note(struct reader *reader, process_id id, const char *text)
{
    const struct model *model = reader->model;
    reader_note(reader, NOTE_LIMIT, id, "for %s, %s",
                model_string(model, model->processes.items[id].name), text);
}

/* What a runtime does without libc sets no flag, and shows only by the samples that never came. */
static bool lacks_samples_unawares(const struct reader *reader, process_id id)
{
    const struct life *life = &reader->lives.items[id];
    const struct model_time *time = &reader->model->processes.items[id].time;
    uint64_t user_ns = counted_since(time->system_ns, time->running_ns);
    return life->record &&
           !(life->record->flags & (SAMPLES_REFUSED | SAMPLES_NO_STACK | SAMPLES_NO_WALK)) &&
           user_ns >= MIN_EXPECTED_NS && life->sampled_ns < user_ns / SCANT_FRACTION;
}

/* A pause keeps samples away too, and those of a huge tree count for their program. */
static void note_unsampled(struct reader *reader)
{
    const struct recording_header *header = reader->header;
    if (!reader->settings.cpu || reader->settings.paused || header->last_switch || header->rows)
        return;
    for (process_id id = 1; id < reader->lives.count; id++)
        if (lacks_samples_unawares(reader, id)) {
            add_note(reader, id,
                     "most CPU samples are missing: it may start threads or handle signals "
                     "without libc, as Go does without cgo");
            return;
        }
}

/* A root's clock may hold the work of the program that executed it; see loading_can_take. */
static void note_unknown_start(struct reader *reader)
{
    const struct recording_header *header = reader->header;
    const struct recorded_process *root =
        recording_record(reader->file, header->root, sizeof *root);
    if (header->revision >= 2 && !header->root_loading_us && !reader->model->run.attached && root &&
        root->start_cpu_ns >= MIN_UNKNOWN_START_NS)
        reader_note(reader, NOTE_LIMIT, 0,
                    "%s of processor time from before the recording is left out: it went to "
                    "loading or to an earlier program, which `libtrace run` can tell apart",
                    DURATION(root->start_cpu_ns));
}

void read_time_notes(struct reader *reader)
{
    struct model *model = reader->model;
    for (size_t i = 0; i < ARRAY_SIZE(gaps); i++)
        for (process_id id = 1; id < reader->lives.count; id++) {
            const struct life *life = &reader->lives.items[id];
            if (!life->record || !(life->record->flags & gaps[i].flag) ||
                (gaps[i].flag == NO_SCHEDSTAT && !life->lacks_runnable))
                continue;
            add_note(reader, id, gaps[i].text);
            break;
        }
    note_unsampled(reader);
    note_unknown_start(reader);
    if (model->run.lost_samples)
        reader_note(reader, NOTE_LIMIT, 0,
                    "the timeline lost its first %s CPU samples, but the totals have them",
                    COUNT(model->run.lost_samples));
}
