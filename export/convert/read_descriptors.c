/* The descriptors that a process still had open. */
#include "export/base/numbers.h"
#include "export/convert/base/reader.h"

static uint64_t sane_count(int64_t count)
{
    return count > 0 ? least(count, LARGEST_SANE) : 0;
}

/* The calls that a process's threads were blocked in, as keys. */
struct blocked {
    struct map descriptors;
    struct map wait_starts; /* in units of SLOW_NS */
};

static struct blocked list_blocked(const struct reader *reader, const struct life *life)
{
    struct blocked blocked = {0};
    VEC_EACH (slot, &life->slots)
        for (uint32_t i = 0; i < (*slot)->pending_count && i < MAX_PENDING_CALLS; i++) {
            const struct event *event = &(*slot)->pending[i].event;
            if (event->kind == EVENT_FILE)
                *map_slot(&blocked.descriptors, (uint32_t)event->fd) = true;
            else if (event->kind == EVENT_WAIT)
                *map_slot(&blocked.wait_starts, reader_time(reader, event->start) / SLOW_NS) = true;
        }
    return blocked;
}

/* A timer or the like that was forgotten in an epoll set has nobody to wait for. */
static bool is_awaited(const struct open_file_row *file, const struct call_row *opener,
                       uint64_t last_used_ns, const struct blocked *blocked)
{
    uint64_t step = last_used_ns / SLOW_NS;
    return map_get(&blocked->descriptors, (uint32_t)file->fd) ||
           (file->is_watched && opener->file_kind != FILE_EVENTS) ||
           (file->was_polled &&
            (map_get(&blocked->wait_starts, step) || map_get(&blocked->wait_starts, step + 1)));
}

static void add_descriptor(struct reader *reader, process_id process,
                           const struct open_file_row *file, const struct blocked *blocked)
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
    if (is_awaited(file, opener, descriptor.last_used_ns, blocked))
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
    struct blocked blocked = list_blocked(reader, &reader->lives.items[process]);
    READER_EACH_ROW (listed, reader, process, ROW_OPEN_FILE)
        add_descriptor(reader, process, listed->record, &blocked);
    map_free(&blocked.descriptors);
    map_free(&blocked.wait_starts);
}
