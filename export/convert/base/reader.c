#include "export/convert/base/reader.h"

#include <stdarg.h>

#include "export/model/version_1.h"
#include "symbolize/base/memory.h"

enum { FIRST_INVENTED_ID = 1 << 30 };
#define LONGEST_RUN_NS 4e17 /* twelve years: anything later is damage */

const void *reader_record(struct reader *reader, ref where, size_t bytes)
{
    if (!where)
        return NULL;
    const void *record = recording_record(reader->file, where, bytes);
    /* A running program may have added it since we mapped the file. */
    if (!record &&
        (reader->tree_ended || (uint64_t)where * REF_BYTES >= reader->header->used_bytes))
        reader->damaged = true;
    return record;
}

const void *reader_record_once(struct reader *reader, ref where, size_t bytes)
{
    const void *record = reader_record(reader, where, bytes);
    if (!record || (*map_slot(&reader->seen, where))++ == 0)
        return record;
    reader->damaged = true;
    return NULL;
}

uint64_t reader_duration(const struct reader *reader, uint64_t ticks)
{
    double ns = (double)ticks * reader->tick_ns;
    return (uint64_t)(ns < LONGEST_RUN_NS ? ns : LONGEST_RUN_NS);
}

uint64_t reader_time(const struct reader *reader, uint64_t ticks)
{
    uint64_t first = reader->first_clock.ticks;
    return reader->model->run.start_ns + reader_duration(reader, ticks > first ? ticks - first : 0);
}

string_id reader_name(struct reader *reader, ref name)
{
    if (!name)
        return 0;
    uint32_t *id = map_slot(&reader->names, name);
    if (*id)
        return *id;
    size_t length;
    const char *text = recording_name(reader->file, name, &length);
    if (!text && name != REF_OTHER)
        reader_record(reader, name, SIZE_MAX);
    return *id = text ? model_add_text(reader->model, text, length)
                      : model_add_string(reader->model, "[other]");
}

struct recorded_site reader_site(struct reader *reader, ref where)
{
    struct recorded_site site = {.name = REF_OTHER};
    size_t length;
    const char *bytes = recording_name(reader->file, where, &length);
    if (bytes && length == sizeof site)
        memcpy(&site, bytes, sizeof site);
    return site;
}

string_id reader_field(struct reader *reader, const char *field, size_t bytes)
{
    return model_add_text(reader->model, field, strnlen(field, bytes));
}

const struct reader_call *reader_call(struct reader *reader, uint16_t number)
{
    if (!number || number > MAX_CALL_NAMES) {
        reader->damaged = true;
        return NULL;
    }
    struct reader_call *call = &reader->calls[number];
    if (call->name)
        return call;
    struct recorded_call recorded = reader->header->calls[number - 1];
    if (!recorded.name[0] || recorded.category >= CATEGORY_COUNT ||
        recorded.action >= ACTION_COUNT) {
        reader->damaged = true;
        return NULL;
    }
    string_id name = reader_field(reader, recorded.name, sizeof recorded.name);
    uint8_t traits = reader->version == 1
                         ? traits_of_version_1_call(model_string(reader->model, name))
                         : recorded.traits;
    *call = (struct reader_call){name, recorded.category, recorded.action, traits};
    return call;
}

int32_t reader_invent_id(struct reader *reader)
{
    return FIRST_INVENTED_ID + ++reader->invented_ids;
}

thread_id reader_thread(struct reader *reader, process_id process, int32_t tid, uint64_t time_ns)
{
    struct model *model = reader->model;
    const struct life *life = &reader->lives.items[process];
    if (!life->record || tid == life->record->pid || tid <= 0)
        return life->main_thread;
    uint32_t *id = map_slot(&reader->threads, (uint64_t)process << 32 | (uint32_t)tid);
    if (!*id) {
        *id = model->threads.count;
        VEC_PUSH(&model->threads,
                 (struct model_thread){.process = process,
                                       .tid = life->foreign_ids ? reader_invent_id(reader) : tid,
                                       .name = model->processes.items[process].name,
                                       .start_ns = time_ns});
    }
    if (model->threads.items[*id].start_ns > time_ns)
        model->threads.items[*id].start_ns = time_ns;
    return *id;
}

void reader_add_point(struct reader *reader, process_id process, enum counter_kind kind,
                      uint64_t time_ns, double value)
{
    struct model_counter *counter =
        &reader->model->counters.items[reader->lives.items[process].counter_base + kind];
    VEC_PUSH(&counter->points, (struct model_point){time_ns, value > 0 ? value : 0});
}

void reader_add_instant(struct reader *reader, thread_id thread, enum category category,
                        const char *name, uint64_t time_ns, const struct args *args)
{
    model_add_event(reader->model,
                    (struct model_event){.start_ns = time_ns,
                                         .duration_ns = DURATION_INSTANT,
                                         .thread = thread,
                                         .name = model_add_string(reader->model, name),
                                         .category = category},
                    args);
}

/* A thread's rows are linked newest first, so a list that does not descend has been
 * scribbled on. */
const void *reader_next_row(struct reader *reader, ref where, ref *previous, size_t bytes)
{
    if (where && (where >= *previous || !reader->records_left)) {
        reader->damaged = true;
        return NULL;
    }
    reader->records_left -= where != 0;
    *previous = where;
    return reader_record(reader, where, bytes);
}

thread_id reader_track(struct reader *reader, process_id process, uint64_t number)
{
    struct model *model = reader->model;
    uint32_t *id = map_slot(&reader->tracks, hash_mix(hash_mix(0, process), number));
    if (!*id) {
        *id = model->threads.count;
        struct model_thread track = {
            .process = process,
            .tid = reader_invent_id(reader),
            .name = model_add_format(model, "Track %llu", (unsigned long long)number),
            .start_ns = model->processes.items[process].start_ns,
            .is_track = true};
        VEC_PUSH(&model->threads, track);
    }
    return *id;
}

void reader_name_thread(struct reader *reader, thread_id thread, string_id kernel_name,
                        ref given_name)
{
    string_id name = given_name ? reader_name(reader, given_name) : kernel_name;
    if (name && (given_name || !map_get(&reader->self_named, thread)))
        reader->model->threads.items[thread].name = name;
    if (given_name)
        *map_slot(&reader->self_named, thread) = true;
}

void reader_note(struct reader *reader, enum note_kind kind, process_id process, const char *format,
                 ...)
{
    struct model *model = reader->model;
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    string_id message = model_add_string(model, text);
    free(text);
    model_add_note(model, kind, process, message);
    if (kind == NOTE_SYMBOLS || model->processes.count < 2)
        return;
    process = process ? process : 1;
    struct args args = {0};
    args_set(&args, ARG_MESSAGE, message);
    reader_add_instant(reader, reader->lives.items[process].main_thread, CATEGORY_LIBTRACE,
                       kind == NOTE_UNSEEN ? "unseen" : "events lost",
                       model->processes.items[process].start_ns, &args);
}
