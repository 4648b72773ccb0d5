#include "export/watch/convert.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "export/analysis/fold.h"
#include "export/base/progress.h"
#include "export/formats/scrape.h"
#include "export/scan/scan.h"
#include "export/watch/products.h"
#include "export/watch/thread_times.h"
#include "preload/format/shared.h"
#include "symbolize/base/memory.h"

enum { FILE_FRACTION = 16 };

static struct conversion_outcome short_of_memory(void)
{
    return (struct conversion_outcome){.cause = ENOMEM,
                                       .error = {"there is too little memory to write the trace"}};
}

static void take_snapshot(struct recording_file *file, const struct conversion *conversion,
                          struct scans *scans)
{
    enum snapshot snapshot = conversion->snapshot;
    if (conversion->product != PRODUCT_PROFILE)
        thread_times_update_all(file);
    /* Otherwise the watcher does this, and two writers could tear the reading. */
    if (!recording_has_watcher(&file->header->mailbox))
        recording_note_clock(file->header, recording_clock_now(file));
    if (snapshot >= SNAPSHOT_WITH_SCANS)
        scan_running(file, scans, snapshot == SNAPSHOT_WITH_ALL_SCANS);
}

static struct conversion_outcome make_from_model(const struct converter *converter,
                                                 struct reading reading, FILE *reply)
{
    const struct conversion *conversion = &converter->conversion;
    if (conversion->product == PRODUCT_PROFILE) {
        reading.only_totals = true;
        reading.source = conversion->scrape->profile->source;
    }
    struct model model;
    model_init(&model);
    recording_read(converter->file, converter->code, &reading, &model);
    if (!reading.only_totals)
        model_fold_processes(&model);
    struct page page = page_for(conversion->summary ? conversion->summary : reply);
    page.out = reply;
    struct conversion_outcome outcome = {0};
    outcome.is_made = product_make(conversion, converter->file, &model, &page, &outcome.error);
    outcome.cause = outcome.is_made ? 0 : errno;
    model_free(&model);
    return outcome;
}

/* The reply is the summary or the bytes, and then the outcome. */
static void work(void *context, uint64_t room_bytes, FILE *reply)
{
    const struct converter *converter = context;
    const struct conversion *conversion = &converter->conversion;
    if (conversion->is_modest && !side_job_has_own_process()) {
        struct conversion_outcome refusal = {
            .cause = EAGAIN, .error = {"no process can be started for the conversion"}};
        fwrite(&refusal, sizeof refusal, 1, reply);
        return;
    }
    struct scans scans = {.earlier = conversion->scans};
    struct reading reading = {.scans = &scans,
                              .tree_ended = conversion->tree_ended,
                              .room_bytes = room_bytes,
                              .thrift = converter->thrift};
    if (conversion->is_file_in_memory)
        reading.file_bytes = room_bytes / FILE_FRACTION + 1;
    if (conversion->is_modest)
        reading.room_bytes = side_job_keep_to(room_bytes / 2, reading.file_bytes);
    if (conversion->snapshot)
        take_snapshot(converter->file, conversion, &scans);
    struct conversion_outcome outcome = {.is_made = true};
    if (conversion->product == PRODUCT_SCANS)
        scans_write(&scans, reply);
    else
        outcome = make_from_model(converter, reading, reply);
    if (outcome.cause == EFBIG && conversion->is_file_in_memory)
        outcome = short_of_memory();
    fwrite(&outcome, sizeof outcome, 1, reply);
    scans_free(&scans);
}

void converter_start(struct converter *converter, _Atomic uint32_t *bell)
{
    enum { SMALL_BYTES = 1 << 20 };
    bool is_small =
        converter->conversion.tree_ended && converter->file->header->used_bytes < SMALL_BYTES;
    side_job_start(&converter->job, work, converter, is_small, bell);
    if (converter->conversion.product == PRODUCT_TRACE && converter->job.state == SIDE_JOB_RUNS)
        progress_show("writing the trace");
}

static struct conversion_outcome outcome_of(const struct side_job *job)
{
    struct conversion_outcome outcome = short_of_memory();
    if (job->state == SIDE_JOB_DONE)
        memcpy(&outcome, job->reply + job->reply_bytes - sizeof outcome, sizeof outcome);
    else if (job->state == SIDE_JOB_CRASHED)
        outcome = (struct conversion_outcome){
            .cause = EIO, .error = {"the conversion was ended by a fault or a signal"}};
    return outcome;
}

bool converter_finish(struct converter *converter)
{
    struct side_job *job = &converter->job;
    converter->outcome = outcome_of(job);
    if (converter->outcome.cause == ENOMEM && job->may_repeat &&
        converter->thrift < THRIFT_NO_NAMES) {
        converter->thrift++;
        side_job_free(job);
        return false;
    }
    progress_end();
    size_t size = job->state == SIDE_JOB_DONE ? job->reply_bytes - sizeof converter->outcome : 0;
    if (converter->conversion.product >= PRODUCT_BYTES) {
        converter->bytes = job->reply;
        converter->size = size;
        job->reply = NULL;
    } else if (size && converter->outcome.cause != ENOMEM) {
        fwrite(job->reply, 1, size, converter->conversion.summary);
    }
    side_job_free(job);
    return true;
}

bool convert(struct recording_file *file, struct code *code, const struct conversion *conversion,
             struct error *error)
{
    struct converter converter = {.file = file, .code = code, .conversion = *conversion};
    do {
        converter_start(&converter, NULL);
        side_job_wait(&converter.job, NULL);
    } while (!converter_finish(&converter));
    *error = converter.outcome.error;
    return converter.outcome.is_made;
}

char *convert_default_path(const struct recording_file *file)
{
    char *path = xstrndup(file->header->output_path, sizeof file->header->output_path);
    if (*path == '/' && !recording_is_foreign(file))
        return path;
    /* Its owner must not choose which of our files is replaced, even in this folder. */
    free(path);
    return xasprintf("libtrace-recovered-%d.pftrace", file->header->root_pid);
}

const char *convert_safe_path(const struct recording_file *file, int folder, const char *path)
{
    return recording_is_foreign(file) && fchdir(folder) == 0 ? lbasename(path) : path;
}

void convert_remove_recording(const struct recording_file *file, const char *path)
{
    struct stat opened, named;
    if (fstat(file->fd, &opened) == 0 && lstat(path, &named) == 0 &&
        opened.st_dev == named.st_dev && opened.st_ino == named.st_ino)
        unlink(path);
}
