/* The descriptors that a process still had open. */
#include "export/base/numbers.h"
#include "export/convert/reader.h"

static uint64_t sane_count(int64_t count)
{
    return count > 0 ? least(count, LARGEST_SANE) : 0;
}

/* Returns the descriptors that threads were blocked on, as keys. */
static struct map list_busy(const struct life *life)
{
    struct map busy = {0};
    VEC_EACH (slot, &life->slots)
        for (uint32_t i = 0; i < (*slot)->pending_count && i < MAX_PENDING_CALLS; i++)
            if ((*slot)->pending[i].event.kind == EVENT_FILE)
                *map_slot(&busy, (uint32_t)(*slot)->pending[i].event.fd) = true;
    return busy;
}

static void add_descriptor(struct reader *reader, process_id process,
                           const struct open_file_row *file, const struct map *busy)
{
    uint64_t opened = file->opened;
    const struct call_row *opener =
        opened ? reader_record(reader, file->opener, sizeof *opener) : NULL;
    const struct descriptors_row *of_stack =
        opener ? reader_record(reader, opener->holding, sizeof *of_stack) : NULL;
    if (!of_stack)
        return;
    struct model_descriptor descriptor = {
        .process = process,
        .stack = reader_stack_or_marker(reader, process, opener->head.stack),
        .object = reader_name(reader, opener->name),
        .fd = file->fd,
        .opened_ns = reader_time(reader, opened),
        .last_used_ns = reader_time(reader, file->last_used),
        .earlier_openings = least(file->earlier_openings, LARGEST_SANE),
        .openings = least(of_stack->openings, LARGEST_SANE),
        .open_files = sane_count(file->open_files)};
    if (map_get(busy, descriptor.fd))
        raise_to(&descriptor.last_used_ns, reader->model->processes.items[process].end_ns);
    TOTALS_ADD(reader->totals, descriptors, &descriptor);
}

static void add_opening(struct reader *reader, process_id process, ref stack, struct opening point)
{
    if (!point.time)
        return;
    struct model_opening opening = {.process = process,
                                    .stack = reader_stack_or_marker(reader, process, stack),
                                    .time_ns = reader_time(reader, point.time),
                                    .open_files = sane_count(point.open_files)};
    TOTALS_ADD(reader->totals, openings, &opening);
}

static void read_openings(struct reader *reader, process_id process)
{
    READER_EACH_ROW (listed, reader, process, ROW_OLD_DESCRIPTORS) {
        const struct old_descriptors_row *old = listed->record;
        if (old->row.holding.live <= 0)
            continue;
        for (int i = 0; i < OPENING_POINTS; i++)
            add_opening(reader, process, listed->head.stack, old->points[i]);
        add_opening(reader, process, listed->head.stack, old->latest);
    }
}

void read_descriptors(struct reader *reader, process_id process)
{
    if (!reader->header->revision) {
        read_openings(reader, process);
        return;
    }
    struct map busy = list_busy(&reader->lives.items[process]);
    READER_EACH_ROW (listed, reader, process, ROW_OPEN_FILE)
        add_descriptor(reader, process, listed->record, &busy);
    map_free(&busy);
}
