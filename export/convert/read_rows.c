/* Lists the rows of totals: each process's, and those that the processes of a program share. */
#include "export/convert/base/reader.h"

void reader_list_row(struct reader *reader, process_id process, struct listed_row row)
{
    struct life *life = &reader->lives.items[process];
    if (row.head.generation != reader->generation)
        return;
    life->has_tag[row.head.tag] = true;
    VEC_PUSH(&life->rows, row);
}

/* A kind that a later release has added is passed over. */
static void list(struct reader *reader, process_id process, ref where, struct row head,
                 uint32_t thread)
{
    const void *record =
        head.kind < ROW_KINDS ? reader_record(reader, where, row_bytes(head.kind, head.tag)) : NULL;
    if (record)
        reader_list_row(reader, process, (struct listed_row){record, head, thread});
}

static void list_rows_of_process(struct reader *reader, process_id id)
{
    const struct life *life = &reader->lives.items[id];
    const struct row *row;
    for (uint32_t i = 0; i < life->slots.count; i++) {
        const struct slot *slot = life->slots.items[i];
        if (reader->version == 1) {
            version_1_list_rows(reader, id, slot, i + 1);
            continue;
        }
        for (ref where = slot->rows, previous = UINT32_MAX;
             (row = reader_next_row(reader, where, &previous, sizeof *row)); where = row->next)
            list(reader, id, where, *row, i + 1);
    }
    for (ref where = life->record->rows; (row = reader_record_once(reader, where, sizeof *row));
         where = row->next)
        list(reader, id, where, *row, 0);
}

static process_id group_for(struct reader *reader, ref member_record)
{
    process_id member = map_get(&reader->processes, member_record);
    if (!member)
        return 0;
    process_id group = model_program_group(reader->model, member);
    reader->model->processes.items[group].end_ns = reader->model->run.end_ns;
    while (reader->lives.count <= group)
        VEC_PUSH(&reader->lives, (struct life){0});
    return group;
}

void read_rows(struct reader *reader)
{
    for (process_id id = 1; id < reader->lives.count; id++)
        if (reader->lives.items[id].record)
            list_rows_of_process(reader, id);
    const struct row *row;
    for (ref where = reader->header->rows; (row = reader_record_once(reader, where, sizeof *row));
         where = row->next) {
        struct row head = *row;
        process_id group =
            head.generation == reader->generation ? group_for(reader, head.owner) : 0;
        if (group)
            list(reader, group, where, head, 0);
    }
}
