/* How many descriptors a process had, at the calls of each stack that left some open. */
#include "export/convert/reader.h"

static void add_opening(struct reader *reader, process_id process, ref stack, struct opening point)
{
    if (!point.time)
        return;
    struct model_opening opening = {
        .process = process,
        .stack = reader_stack_or_marker(reader, process, stack),
        .time_ns = reader_time(reader, point.time),
        .open_files = point.open_files > 0 ? least(point.open_files, LARGEST_SANE) : 0};
    TOTALS_ADD(reader->totals, openings, &opening);
}

void read_openings(struct reader *reader, process_id process)
{
    READER_EACH_ROW (listed, reader, process, ROW_DESCRIPTORS) {
        const struct descriptors_row *row = listed->record;
        if (row->holding.live <= 0)
            continue;
        for (int i = 0; i < OPENING_POINTS; i++)
            add_opening(reader, process, listed->head.stack, row->points[i]);
        add_opening(reader, process, listed->head.stack, row->latest);
    }
}
