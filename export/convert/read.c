#include <inttypes.h>

#include "export/convert/base/reader.h"
#include "export/convert/read.h"
#include "export/convert/time/pauses.h"
#include "export/model/older_files.h"
#include "export/recording/rights.h"
#include "symbolize/base/memory.h"

static void copy_settings(struct reader *reader)
{
    struct settings *settings = &reader->settings;
    *settings = reader->header->settings;
    settings->output[SETTING_TEXT_BYTES - 1] = '\0';
    settings->stack_pattern[SETTING_TEXT_BYTES - 1] = '\0';
    settings->recording_dir[SETTING_TEXT_BYTES - 1] = '\0';
}

static void write_setting(const struct setting_spec *spec, const void *field, FILE *out)
{
    int64_t number;
    memcpy(&number, field, sizeof number);
    fprintf(out, "%s=", spec->name);
    if (spec->type == SETTING_TEXT) {
        fputs(field, out);
    } else if (spec->type == SETTING_CATEGORIES) {
        for (int category = 0, listed = 0; category < CATEGORY_LIBTRACE; category++)
            if (number >> category & 1)
                fprintf(out, "%s%s", listed++ ? "," : "", category_name(category));
    } else if (spec->type == SETTING_CHOICE) {
        struct span word = settings_choice(spec, number);
        fwrite(word.data, 1, word.length, out);
    } else {
        fprintf(out, "%" PRId64 "%s", number, spec->type == SETTING_DURATION ? "ns" : "");
    }
    fputc('\n', out);
}

static string_id describe_settings(struct reader *reader)
{
    struct settings defaults;
    settings_init(&defaults);
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    for (const struct setting_spec *spec = setting_specs;
         out && spec < setting_specs + setting_count; spec++) {
        const char *field = (char *)&reader->settings + spec->offset,
                   *usual = (char *)&defaults + spec->offset;
        bool differs = spec->type == SETTING_TEXT ? strcmp(field, usual)
                                                  : memcmp(field, usual, sizeof(int64_t));
        if (differs && spec->fallback && spec->type != SETTING_OUTPUT)
            write_setting(spec, field, out);
    }
    if (out)
        fclose(out);
    string_id id = model_add_text(reader->model, text, length);
    free(text);
    return id;
}

/* The user's offset moves every clock, so that traces of several hosts can be lined up. */
static void read_run(struct reader *reader)
{
    const struct recording_header *header = reader->header;
    struct model_run *run = &reader->model->run;
    reader->generation = recording_scope(header).generation;
    reader->discarded_before = header->discarded_before;
    reader->first_clock = header->first_clock;
    reader->tick_ns = recording_ns_per_tick(reader->header);
    if (reader->tick_ns == 0) {
        reader->tick_ns = 1;
        reader->damaged = true;
    }
    int64_t start_ns =
        (int64_t)(reader->first_clock.boottime_ns >> 62 ? 0 : reader->first_clock.boottime_ns);
    /* The run starts with its root's loading. */
    uint64_t loading_ns = least(header->root_loading_us * 1000ull, start_ns);
    reader->first_clock.ticks -=
        least((uint64_t)((double)loading_ns / reader->tick_ns), reader->first_clock.ticks);
    reader->first_clock.boottime_ns -= loading_ns;
    start_ns -= (int64_t)loading_ns;
    int64_t offset_ns = reader->settings.time_offset_ns;
    if (offset_ns > INT64_MAX / 4 || offset_ns < -start_ns)
        offset_ns = offset_ns < 0 ? -start_ns : INT64_MAX / 4;
    run->start_ns = start_ns + offset_ns;
    run->end_ns = reader_time(reader, header->latest_clocks[header->latest_clock_index % 2].ticks);
    run->realtime_offset_ns = header->realtime_offset_ns;
    run->monotonic_offset_ns = header->monotonic_offset_ns;
    run->captured_data = reader->settings.capture_bytes > 0;
    run->sample_interval_bytes = reader->settings.sample_interval_bytes;
    run->attached = reader->version > 1 && header->attachment;
    run->has_samples = reader->settings.cpu;
    run->lost_events = header->lost_events;
    run->lost_stacks = header->lost_stacks;
    run->settings = describe_settings(reader);
}

static void free_reader(struct reader *reader)
{
    VEC_EACH (life, &reader->lives) {
        VEC_FREE(&life->slots);
        VEC_FREE(&life->rows);
        free(life->shares);
    }
    VEC_EACH (copy, &reader->copies)
        free(*copy);
    VEC_FREE(&reader->copies);
    VEC_FREE(&reader->lives);
    VEC_FREE(&reader->recorded);
    VEC_FREE(&reader->place_frames);
    VEC_FREE(&reader->frames);
    VEC_FREE(&reader->scratch);
    VEC_FREE(&reader->unfinished);
    VEC_FREE(&reader->holders);
    VEC_FREE(&reader->locks);
    map_free(&reader->edge_makers);
    map_free(&reader->tid_owners);
    map_free(&reader->reaped);
    map_free(&reader->critical_threads);
    map_free(&reader->futex_verdicts);
    struct map *maps[] = {&reader->names,         &reader->stacks,    &reader->places,
                          &reader->objects,       &reader->callers,   &reader->processes,
                          &reader->threads,       &reader->seen,      &reader->tracks,
                          &reader->user_counters, &reader->self_named};
    for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
        map_free(maps[i]);
}

void read_totals(struct reader *reader, process_id process, struct model_heap *heap)
{
    read_heap(reader, process, heap);
    read_zone_totals(reader, process);
    read_call_totals(reader, process);
    read_descriptors(reader, process);
    read_cpu_totals(reader, process);
    read_stalls(reader, process);
    read_spins(reader, process);
}

static void read_everything(struct reader *reader)
{
    struct model *model = reader->model;
    read_ring(reader);
    read_samples(reader);
    read_given_slices(reader);
    read_ends(reader);
    read_rows(reader);
    read_paths(reader);
    pauses_read(reader);
    for (process_id id = 1; id < model->processes.count; id++) {
        bool traced = reader->lives.items[id].record;
        read_pending(reader, id);
        if (traced || model->processes.items[id].is_group)
            read_totals(reader, id, &model->processes.items[id].heap);
        if (traced) {
            read_counters(reader, id);
            read_scan(reader, id);
            read_times(reader, id);
            read_attach(reader, id);
        }
        read_call_times(reader, id);
    }
    read_hangs(reader);
    VEC_EACH (thread, &model->threads)
        if (thread->start_ns == UINT64_MAX)
            thread->start_ns = model->processes.items[thread->process].end_ns;
    read_unreaped(reader);
    read_captures(reader);
    if (!reader->header->revision)
        older_files_describe_files(model);
    if (reader->header->revision < 2)
        older_files_find_idle_waits(model);
}

static void read_one_source(struct reader *reader, enum source source)
{
    read_ends(reader);
    read_rows(reader);
    for (process_id id = 1; id < reader->model->processes.count; id++) {
        struct model_process *process = &reader->model->processes.items[id];
        if (!reader->lives.items[id].record && !process->is_group)
            continue;
        if (source == SOURCE_HEAP) {
            read_heap(reader, id, &process->heap);
        } else if (source == SOURCE_CPU) {
            read_cpu_totals(reader, id);
        } else {
            read_pending(reader, id);
            read_call_totals(reader, id);
        }
    }
}

void recording_read(struct recording_file *file, struct code *code, const struct reading *reading,
                    struct model *model)
{
    recording_refresh(file);
    rights_lower(file);
    struct reader reader = {.file = file,
                            .header = file->header,
                            .version = file->version,
                            .code = code,
                            .scans = reading->scans,
                            .model = model,
                            .totals = &model->totals,
                            .tree_ended = reading->tree_ended,
                            .records_left = file->body_bytes / sizeof(struct zone_row)};
    model->packs_events = true;
    copy_settings(&reader);
    uint64_t timeline_bytes = reading->file_bytes ? reading->file_bytes : UINT64_MAX;
    read_share_room(&reader, reading->room_bytes, reading->only_totals ? 0 : timeline_bytes,
                    reading->thrift);
    read_run(&reader);
    read_processes(&reader);
    read_slots(&reader);
    if (reading->only_totals)
        read_one_source(&reader, reading->source);
    else
        read_everything(&reader);
    read_room_notes(&reader);
    read_notes(&reader);
    read_time_notes(&reader);
    read_script_notes(&reader);
    if (reader.settings.frames == FRAMES_ALL)
        read_unseen_scripts(&reader);
    tidy_counters(model);
    rights_restore();
    free_reader(&reader);
    model_sort_events(model);
    if (model->run.has_wakers)
        path_walk_stalls(model, reader.stalled_turns.items, reader.stalled_turns.count);
    VEC_FREE(&reader.stalled_turns);
}
