/* Memory statistics as JSON: each process's heap by size, over time and by call site. */
#include "symbolize/base/memory.h"
#include "export/base/numbers.h"
#include "export/formats/formats.h"
#include "export/model/model_json.h"

enum { SCHEMA = 1, LINE_DEPTH = 4 };

/* The heap sites of one process and caller. */
struct site_sums {
    frame_id caller;
    struct model_heap_site site;
};

struct process_sums {
    uint64_t history[HISTORY_POINTS];
    uint64_t frees, leaked_blocks, mappings, mapped_bytes, still_mapped_bytes;
};

typedef VEC(struct site_sums) site_list;

static int compare_sites(const void *left, const void *right)
{
    const struct site_sums *first = left, *second = right;
    const struct model_heap_site *a = &first->site, *b = &second->site;
    if (a->process != b->process)
        return COMPARE(a->process, b->process);
    if (live_bytes(&a->at_peak) != live_bytes(&b->at_peak))
        return COMPARE(live_bytes(&b->at_peak), live_bytes(&a->at_peak));
    if (a->at_end.allocated_bytes != b->at_end.allocated_bytes)
        return COMPARE(b->at_end.allocated_bytes, a->at_end.allocated_bytes);
    return COMPARE(first->caller, second->caller);
}

static site_list sum_sites(const struct model *model)
{
    site_list sites = {0};
    struct map places = {0};
    VEC_EACH (site, &model->totals.heap_sites) {
        const struct model_stack *stack = &model->stacks.items[site->stack];
        frame_id caller = stack->caller ? stack->caller : model->stack_frames.items[stack->first];
        struct site_sums *sums = VEC_AT_KEY(&sites, &places, (uint64_t)site->process << 32 | caller,
                                            (struct site_sums){caller, {.process = site->process}});
        row_add(heap_site_fields, &sums->site, site);
    }
    map_free(&places);
    VEC_SORT(&sites, compare_sites);
    return sites;
}

static struct process_sums *sum_processes(const struct model *model)
{
    struct process_sums *all = xcalloc(model->processes.count, sizeof *all);
    VEC_EACH (site, &model->totals.heap_sites) {
        struct process_sums *sums = &all[site->process];
        sums->frees += site->at_end.frees;
        sums->leaked_blocks += live_blocks(&site->at_end);
        for (size_t i = 0; i < HISTORY_POINTS; i++)
            sums->history[i] += site->history[i];
    }
    VEC_EACH (total, &model->totals.call_totals) {
        if (total->action != ACTION_MAP)
            continue;
        all[total->process].mappings += total->count - total->errors;
        all[total->process].mapped_bytes += total->bytes;
        all[total->process].still_mapped_bytes += total->live;
    }
    return all;
}

static void write_heap_sums(struct json *json, const struct model_heap *heap)
{
    json_unsigned(json, "allocations", heap->allocations);
    json_unsigned(json, "allocated_bytes", heap->allocated_bytes);
    json_unsigned(json, "leaked_bytes", heap->leaked_bytes);
    json_bool(json, "estimated", heap->estimated);
    json_bool(json, "unseen", heap->unseen);
}

static void write_totals(struct json *json, const struct model *model)
{
    struct model_process sum = {0};
    VEC_EACH (process, &model->processes)
        row_add(process_fields, &sum, process);
    write_heap_sums(json, &sum.heap);
    json_unsigned(json, "peak_bytes", sum.heap.peak_bytes);
}

static void write_sizes(struct json *json, const struct model_heap *heap)
{
    json_array(json, "sizes");
    for (int size = 0; size < SIZE_CLASSES; size++) {
        if (!heap->size_classes[size])
            continue;
        json_object(json, NULL);
        json_nonzero(json, "up_to_bytes", size < SIZE_CLASSES - 1 ? UINT64_C(1) << size : 0);
        json_unsigned(json, "allocations", heap->size_classes[size]);
        json_end(json);
    }
    json_end(json);
}

static void write_history(struct json *json, const struct model_heap *heap, const uint64_t *bytes)
{
    json_array(json, "history");
    for (uint32_t i = 0; i < heap->history_count; i++) {
        json_object(json, NULL);
        json_unsigned(json, "after_ns", (i + 1) * heap->history_step_ns);
        json_unsigned(json, "live_bytes", bytes[i]);
        json_end(json);
    }
    json_end(json);
}

static void write_site(struct json *json, const struct model *model, const struct site_sums *sums)
{
    const struct model_heap_site *site = &sums->site;
    const struct model_frame *frame = &model->frames.items[sums->caller];
    json_object(json, NULL);
    json_string(json, "function", model_string(model, frame->function));
    model_json_string(json, "file", model, frame->file);
    json_nonzero(json, "line", frame->line);
    json_unsigned(json, "allocations", site->at_end.allocations);
    json_unsigned(json, "allocated_bytes", site->at_end.allocated_bytes);
    json_unsigned(json, "peak_bytes", live_bytes(&site->at_peak));
    json_unsigned(json, "leaked_bytes", live_bytes(&site->at_end));
    json_unsigned(json, "temporary", site->temporary);
    json_bool(json, "estimated", site->estimated);
    json_end(json);
}

static void write_process(struct json *json, const struct model *model, process_id id,
                          const struct process_sums *sums)
{
    const struct model_process *process = &model->processes.items[id];
    const struct model_heap *heap = &process->heap;
    json_unsigned(json, "id", id);
    json_signed(json, "pid", process->pid);
    json_string(json, "name", model_string(model, process->name));
    if (process->rank >= 0)
        json_signed(json, "rank", process->rank);
    if (process->is_group)
        json_unsigned(json, "folded", process->members.count);
    write_heap_sums(json, heap);
    json_unsigned(json, "frees", sums->frees);
    json_unsigned(json, "leaked_blocks", sums->leaked_blocks);
    json_unsigned(json, "peak_bytes", heap->peak_bytes);
    json_unsigned(json, "peak_after_ns", time_between(process->start_ns, heap->peak_ns));
    json_unsigned(json, "peak_rss_bytes", process->peak_rss_bytes);
    json_unsigned(json, "mappings", sums->mappings);
    json_unsigned(json, "mapped_bytes", sums->mapped_bytes);
    json_unsigned(json, "still_mapped_bytes", sums->still_mapped_bytes);
    write_sizes(json, heap);
    write_history(json, heap, sums->history);
}

int formats_write_memory(const struct model *model, FILE *out)
{
    site_list sites = sum_sites(model);
    struct process_sums *sums = sum_processes(model);
    struct json json = {.out = out, .line_depth = LINE_DEPTH};
    json_object(&json, NULL);
    json_unsigned(&json, "schema", SCHEMA);
    json_bool(&json, "partial", model->run.partial);
    write_totals(&json, model);
    json_array(&json, "processes");
    size_t at = 0;
    for (process_id id = 1; id < model->processes.count; id++) {
        json_object(&json, NULL);
        write_process(&json, model, id, &sums[id]);
        json_array(&json, "sites");
        for (; at < sites.count && sites.items[at].site.process == id; at++)
            write_site(&json, model, &sites.items[at]);
        json_end(&json);
        json_end(&json);
    }
    json_finish(&json);
    VEC_FREE(&sites);
    free(sums);
    return formats_flush(out);
}
