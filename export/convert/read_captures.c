/* Captures: a slice for each, and the totals once more for each tag. */
#include "export/convert/base/reader.h"

#define CAPTURES_TRACK UINT64_MAX

static void read_tag_totals(struct reader *reader, struct model_capture *capture, uint8_t tag)
{
    reader->totals = &capture->totals;
    reader->tag = tag;
    reader->unfinished.count = 0;
    for (process_id id = 1; id < reader->lives.count; id++) {
        if (!reader->lives.items[id].has_tag[tag])
            continue;
        VEC_PUSH(&capture->totals.capture_heaps, (struct model_capture_heap){.process = id});
        read_totals(reader, id, &VEC_LAST(&capture->totals.capture_heaps)->heap);
        read_call_times(reader, id);
    }
    reader->tag = 0;
    reader->totals = &reader->model->totals;
}

/* Captures are met latest first. */
static void add_to_tag(struct reader *reader, ref name, uint64_t start_ns, uint64_t end_ns)
{
    struct model *model = reader->model;
    string_id text = reader_name(reader, name);
    VEC_EACH (capture, &model->captures)
        if (capture->tag == text) {
            capture->start_ns = least(start_ns, capture->start_ns);
            return;
        }
    for (int tag = 1; tag < MAX_TAGS && text && model->captures.count < MAX_TAGS; tag++)
        if (reader->header->tags[tag] == name) {
            VEC_PUSH(&model->captures,
                     (struct model_capture){.tag = text, .start_ns = start_ns, .end_ns = end_ns});
            read_tag_totals(reader, VEC_LAST(&model->captures), tag);
            return;
        }
}

void read_captures(struct reader *reader)
{
    struct model *model = reader->model;
    uint64_t end_ns = model->run.end_ns,
             kept_from_ns = reader_time(reader, reader->discarded_before);
    const struct recorded_switch *change;
    for (ref where = model->processes.count > 1 ? reader->header->last_switch : 0;
         end_ns > kept_from_ns && (change = reader_record_once(reader, where, sizeof *change));
         where = change->next) {
        uint64_t start_ns = least(reader_time(reader, change->time), end_ns);
        start_ns = start_ns > kept_from_ns ? start_ns : kept_from_ns;
        if (!change->paused) {
            thread_id track = reader_track(reader, 1, CAPTURES_TRACK);
            model->threads.items[track].name = model_add_string(model, "Captures");
            string_id name = change->name ? reader_name(reader, change->name)
                                          : model_add_string(model, "capture");
            model_add_event(model,
                            (struct model_event){.start_ns = start_ns,
                                                 .duration_ns = (int64_t)(end_ns - start_ns),
                                                 .thread = track,
                                                 .name = name,
                                                 .category = CATEGORY_USER},
                            NULL);
            add_to_tag(reader, change->name, start_ns, end_ns);
        }
        end_ns = start_ns;
    }
}
