/* What an interpreter kept from being seen, and what to do about it. */
#include "export/convert/base/reader.h"
#include "export/model/scripts.h"
#include "symbolize/base/memory.h"

/* Arenas hide something once they are this large, and half as large as the heap. */
enum { MANY_ARENA_BYTES = 16 << 20 };

/* By process. Arenas that were mapped at different times are added up. */
static uint64_t *count_arena_bytes(const struct model *model)
{
    uint64_t *bytes = xcalloc(model->processes.count, sizeof *bytes);
    VEC_EACH (total, &model->totals.call_totals) {
        const struct model_stack *stack = &model->stacks.items[total->stack];
        if (total->category == CATEGORY_MMAP && stack->depth &&
            script_is_arena(&model->frames.items[model->stack_frames.items[stack->first]]))
            bytes[total->process] += total->live_peak;
    }
    return bytes;
}

void read_script_notes(struct reader *reader)
{
    struct model *model = reader->model;
    uint64_t *arena_bytes = count_arena_bytes(model);
    for (process_id id = 1; id < reader->lives.count; id++) {
        const struct recorded_process *record = reader->lives.items[id].record;
        const struct model_process *process = &model->processes.items[id];
        const char *name = model_string(model, process->name);
        uint64_t bytes = model_mapped_peak(process, arena_bytes[id]);
        if (record && record->flags & PYTHON_UNKNOWN)
            reader_note(
                reader, NOTE_SYMBOLS, id,
                "%s runs a Python whose frames cannot be read, so its stacks are native; 3.9 to "
                "3.15 are known",
                name);
        if (bytes >= MANY_ARENA_BYTES && bytes >= process->heap.peak_bytes / 2)
            reader_note(
                reader, NOTE_SYMBOLS, id,
                "%s kept much of its memory in Python's arenas; run it with PYTHONMALLOC=malloc "
                "to see which lines made those objects",
                name);
    }
    free(arena_bytes);
}
