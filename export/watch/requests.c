#include "export/watch/requests.h"

#include <errno.h>

#include "export/recording/mailbox.h"
#include "symbolize/base/memory.h"

enum { SAME_SIZE_SLACK_BYTES = 64 };

static struct recorded_request *request_at(const struct requests *requests, ref where)
{
    return recording_record(requests->file, where, sizeof(struct recorded_request));
}

/* For REQUEST_RENDER. */
static bool fits(const struct rendering *rendering, const struct recorded_request *request)
{
    return rendering->bytes && rendering->format == request->format % RESULT_FORMATS &&
           rendering->size <= request->bytes;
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

static void answer(struct requests *requests, ref where, int result)
{
    struct recorded_request *request = request_at(requests, where);
    request->result = result;
    request->bytes = kept_for(requests, where)->size;
    mailbox_advance(&request->answered);
}

/* The size that a caller was told must be enough for its next call, however much was recorded
 * since. */
static void take_in(struct requests *requests, ref where)
{
    struct recorded_request *request = request_at(requests, where);
    struct rendering *kept = kept_for(requests, where);
    uint32_t kind = request->kind;
    if (kind > REQUEST_SCANS || (kind == REQUEST_SCANS && request->format != scans_format()))
        answer(requests, where, -EINVAL);
    else if (kind == REQUEST_COPY)
        answer(requests, where, copy_part(kept, request, request->bytes));
    else if (kind == REQUEST_RENDER && fits(kept, request) &&
             request->bytes - kept->size < SAME_SIZE_SLACK_BYTES)
        answer(requests, where, 0);
    else
        VEC_PUSH(&requests->waiting, where);
}

static void take_in_new(struct requests *requests)
{
    ref where = requests->file->header->last_request;
    if (where)
        recording_refresh(requests->file);
    struct recorded_request *request;
    for (size_t left = requests->file->body_bytes / sizeof *request;
         left && (request = request_at(requests, where)); left--, where = request->next)
        if (atomic_exchange(&request->asked, 0))
            take_in(requests, where);
}

static struct conversion conversion_for(const struct requests *requests,
                                        const struct recorded_request *request)
{
    uint32_t kind = requests->only_scans ? REQUEST_SCANS : request->kind;
    if (kind == REQUEST_SCANS)
        return (struct conversion){.product = PRODUCT_SCANS,
                                   .snapshot = request->bytes % (SNAPSHOT_WITH_ALL_SCANS + 1)};
    return (struct conversion){.product = kind == REQUEST_SAVE       ? PRODUCT_FILE
                                          : kind == REQUEST_SAVE_ALL ? PRODUCT_FOLDER
                                                                     : PRODUCT_BYTES,
                               .format = request->format % RESULT_FORMATS,
                               .program_chose_path = true,
                               .snapshot = SNAPSHOT_WITHOUT_SCANS};
}

static void begin_first(struct requests *requests)
{
    const struct recorded_request *request = request_at(requests, requests->waiting.items[0]);
    struct conversion conversion = conversion_for(requests, request);
    conversion.path = requests->path = xstrndup(request->data, RECORDING_PATH_BYTES);
    conversion.scans = requests->scans;
    requests->is_converting = true;
    background_conversion_begin(requests->background, conversion);
}

static void finish_first(struct requests *requests)
{
    const struct converter *converter = &requests->background->converter;
    ref where = requests->waiting.items[0];
    const struct recorded_request *request = request_at(requests, where);
    struct rendering fresh = {converter->bytes, converter->size, converter->conversion.format};
    struct rendering *kept = kept_for(requests, where);
    if (converter->outcome.is_made && fresh.bytes &&
        (fits(&fresh, request) || !fits(kept, request))) {
        free(kept->bytes);
        *kept = fresh;
    } else {
        free(fresh.bytes);
    }
    answer(requests, where, -converter->outcome.cause);
    free(requests->path);
    requests->is_converting = false;
    memmove(requests->waiting.items, requests->waiting.items + 1,
            --requests->waiting.count * sizeof where);
}

void requests_advance(struct requests *requests, bool may_begin)
{
    if (requests->is_converting && !requests->background->is_busy)
        finish_first(requests);
    take_in_new(requests);
    if (may_begin && requests->waiting.count && !requests->background->is_busy)
        begin_first(requests);
}
