#include "export/watch/requests.h"

#include <errno.h>
#include <sys/stat.h>

#include "export/analysis/fold.h"
#include "export/base/output.h"
#include "export/convert/read.h"
#include "export/recording/mailbox.h"
#include "export/recording/rights.h"
#include "export/watch/convert.h"
#include "preload/format/shared.h"
#include "symbolize/base/memory.h"

enum { SAME_SIZE_SLACK_BYTES = 64 };

static void take_snapshot(struct requests *requests, struct model *model)
{
    model_init(model);
    recording_note_clock(requests->file->header, recording_clock_now(requests->file));
    ahead_pause(requests->ahead);
    recording_read(requests->file, &requests->ahead->code, requests->scans, false, model);
    ahead_resume(requests->ahead);
    model_fold_processes(model);
}

/* The reports cover the latest capture if that has a tag. This cannot be undone, so the timelines
 * come first among the formats. */
static void narrow_for(const struct requests *requests, struct model *model,
                       enum result_format format)
{
    const struct recording_header *header = requests->file->header;
    size_t length;
    const char *tag =
        recording_name(requests->file, header->tags[recording_scope(header).tag], &length);
    if (tag && format >= RESULT_REPORT_JSON) {
        string_id text = model_add_text(model, tag, length);
        model_narrow_to_capture(model, model_string(model, text));
    }
}

static int save(const struct model *model, enum result_format format, const char *path)
{
    struct error error;
    return convert_save(model, NULL, format, path, &error) ? 0 : -errno;
}

static int save_one(struct requests *requests, enum result_format format, const char *path)
{
    struct model model;
    take_snapshot(requests, &model);
    narrow_for(requests, &model, format);
    rights_lower(requests->file);
    int result = save(&model, format, path);
    rights_restore();
    model_free(&model);
    return result;
}

static int save_all(struct requests *requests, const char *folder)
{
    static const char *const names[RESULT_FORMATS] = {"trace.pftrace", "trace.json", "report.json",
                                                      "summary.txt", "memory.json"};
    struct model model;
    take_snapshot(requests, &model);
    rights_lower(requests->file);
    int result = mkdir(folder, 0777) == 0 || errno == EEXIST ? 0 : -errno;
    for (int format = 0; format < RESULT_FORMATS && result == 0; format++) {
        if (format == RESULT_REPORT_JSON)
            narrow_for(requests, &model, format);
        char *path = xasprintf("%s/%s", folder, names[format]);
        result = save(&model, format, path);
        free(path);
    }
    rights_restore();
    model_free(&model);
    return result;
}

static int render_afresh(struct requests *requests, struct rendering *rendering)
{
    struct model model;
    take_snapshot(requests, &model);
    narrow_for(requests, &model, rendering->format);
    FILE *out = open_memstream(&rendering->bytes, &rendering->size);
    int result = out ? convert_write(&model, NULL, rendering->format, out) : -ENOMEM;
    if (out && fclose(out) != 0)
        result = -ENOMEM;
    model_free(&model);
    return result;
}

/* The size that a caller was told must be enough for its next call, however much was recorded
 * since. */
static int render(struct requests *requests, struct rendering *kept, uint32_t format, uint64_t room)
{
    bool kept_fits = kept->bytes && kept->format == format && kept->size <= room;
    if (kept_fits && room - kept->size < SAME_SIZE_SLACK_BYTES)
        return 0;
    struct rendering fresh = {.format = format};
    int result = render_afresh(requests, &fresh);
    if (result < 0 || (kept_fits && fresh.size > room)) {
        free(fresh.bytes);
        return result;
    }
    free(kept->bytes);
    *kept = fresh;
    return 0;
}

static int copy_part(struct rendering *kept, struct recorded_request *request, uint64_t offset)
{
    if (offset >= kept->size)
        return -EINVAL;
    bool is_last = kept->size - offset <= sizeof request->data;
    memcpy(request->data, kept->bytes + offset,
           is_last ? kept->size - offset : sizeof request->data);
    if (is_last) {
        free(kept->bytes);
        *kept = (struct rendering){0};
    }
    return 0;
}

static struct rendering *kept_for(struct requests *requests, ref where)
{
    uint32_t *position = map_slot(&requests->kept_by_record, where);
    if (!*position) {
        VEC_PUSH(&requests->kept, (struct rendering){0});
        *position = requests->kept.count;
    }
    return &requests->kept.items[*position - 1];
}

static void answer(struct requests *requests, ref where)
{
    struct recorded_request *request = recording_record(requests->file, where, sizeof *request);
    struct rendering *kept = kept_for(requests, where);
    uint32_t kind = request->kind, format = request->format % RESULT_FORMATS;
    char *path = xstrndup(request->data, RECORDING_PATH_BYTES);
    int result = kind == REQUEST_SAVE       ? save_one(requests, format, path)
                 : kind == REQUEST_SAVE_ALL ? save_all(requests, path)
                 : kind == REQUEST_RENDER   ? render(requests, kept, format, request->bytes)
                                            : copy_part(kept, request, request->bytes);
    free(path);
    request =
        recording_record(requests->file, where, sizeof *request); /* the mapping may have moved */
    request->result = result;
    request->bytes = kept->size;
    mailbox_advance(&request->answered);
}

void requests_answer(struct requests *requests)
{
    ref where = requests->file->header->last_request;
    if (where)
        recording_refresh(requests->file);
    struct recorded_request *request;
    for (size_t left = requests->file->body_bytes / sizeof *request;
         left && (request = recording_record(requests->file, where, sizeof *request)); left--) {
        ref next = request->next;
        if (atomic_exchange(&request->asked, 0))
            answer(requests, where);
        where = next;
    }
}
