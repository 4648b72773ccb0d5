#include "symbolize/lines.h"

#include <dwarf.h>

struct line_row {
    uint64_t address;
    uint32_t file, line;
};

static const struct line_row first_state = {.file = 1, .line = 1};

static size_t sequence_start(const struct lines *lines, size_t sequence)
{
    return sequence ? lines->sequence_ends.items[sequence - 1] : 0;
}

/* Of the rows at one address, the last one counts. */
static void add_row(struct lines *lines, const struct line_row *row)
{
    if (lines->rows.count > sequence_start(lines, lines->sequence_ends.count)) {
        const struct line_row *last = VEC_LAST(&lines->rows);
        if (row->address < last->address || (row->line == last->line && row->file == last->file))
            return;
        lines->rows.count -= row->address == last->address;
    }
    VEC_PUSH(&lines->rows, *row);
}

static void end_sequence(struct lines *lines, uint64_t end)
{
    size_t sequence = lines->sequence_ends.count;
    size_t start = sequence_start(lines, sequence);
    if (start == lines->rows.count || is_discarded_code(lines->rows.items[start].address)) {
        lines->rows.count = start;
        return;
    }
    ranges_add(&lines->sequences, lines->rows.items[start].address, end, (uint32_t)sequence);
    VEC_PUSH(&lines->sequence_ends, (uint32_t)lines->rows.count);
}

static void run_extended(struct lines *lines, struct cursor *program, struct line_row *state)
{
    struct cursor operation = cursor_take(program, cursor_varint(program, false));
    uint64_t opcode = cursor_number(&operation, 1);
    if (opcode == DW_LNE_set_address) {
        state->address = cursor_number(&operation, (uint64_t)(operation.end - operation.at));
    } else if (opcode == DW_LNE_end_sequence) {
        end_sequence(lines, state->address);
        *state = first_state;
    }
}

static void run_standard(struct lines *lines, unsigned opcode, struct cursor *program,
                         struct line_row *state)
{
    const struct line_header *header = &lines->header;
    switch (opcode) {
    case DW_LNS_copy:
        add_row(lines, state);
        break;
    case DW_LNS_advance_pc:
        state->address += header->address_step * cursor_varint(program, false);
        break;
    case DW_LNS_advance_line:
        state->line += (uint32_t)cursor_varint(program, true);
        break;
    case DW_LNS_set_file:
        state->file = (uint32_t)cursor_varint(program, false);
        break;
    case DW_LNS_const_add_pc:
        state->address += header->address_step * ((255 - header->opcode_base) / header->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        state->address += cursor_number(program, 2);
        break;
    default:
        for (unsigned i = 0; i < header->operand_counts[opcode - 1]; i++)
            cursor_varint(program, false);
    }
}

void lines_index(struct lines *lines, const struct dwarf_file *file, Dwarf_Die *root)
{
    const struct line_header *header = &lines->header;
    if (!line_header_read(&lines->header, file, root))
        return;
    struct line_row state = first_state;
    for (struct cursor program = header->program; program.at < program.end && !program.failed;) {
        unsigned opcode = *program.at++;
        if (opcode >= header->opcode_base) {
            unsigned advance = opcode - header->opcode_base;
            state.address += header->address_step * (advance / header->line_range);
            state.line += header->line_base + advance % header->line_range;
            add_row(lines, &state);
        } else if (opcode) {
            run_standard(lines, opcode, &program, &state);
        } else {
            run_extended(lines, &program, &state);
        }
    }
    ranges_sort(&lines->sequences);
}

void lines_find(struct lines *lines, uint64_t address, struct symbol_frame *frame)
{
    const struct range *sequence = ranges_first(&lines->sequences, address);
    if (!sequence)
        return;
    const struct line_row *row = &lines->rows.items[sequence_start(lines, sequence->value)];
    const struct line_row *end = &lines->rows.items[lines->sequence_ends.items[sequence->value]];
    while (end - row > 1) {
        const struct line_row *middle = row + (end - row) / 2;
        if (middle->address <= address)
            row = middle;
        else
            end = middle;
    }
    frame->file = line_header_path(&lines->header, row->file);
    frame->line = row->line;
}

void lines_free(struct lines *lines)
{
    line_header_free(&lines->header);
    VEC_FREE(&lines->rows);
    VEC_FREE(&lines->sequence_ends);
    VEC_FREE(&lines->sequences);
}
