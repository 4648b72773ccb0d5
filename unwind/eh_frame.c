#include "unwind/eh_frame.h"

#include <dwarf.h>
#include <string.h>

enum { FORMAT_MASK = 0x0f };

/* A row of the search table. Both fields are relative to the header. */
struct table_row {
    int32_t function, entry;
};

static uint64_t read_value(struct cursor *cursor, unsigned encoding)
{
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_absptr:
        return cursor_unsigned(cursor, sizeof(uintptr_t));
    case DW_EH_PE_uleb128:
        return cursor_uleb(cursor);
    case DW_EH_PE_sleb128:
        return cursor_sleb(cursor);
    case DW_EH_PE_udata2:
        return cursor_unsigned(cursor, 2);
    case DW_EH_PE_sdata2:
        return cursor_signed(cursor, 2);
    case DW_EH_PE_udata4:
        return cursor_unsigned(cursor, 4);
    case DW_EH_PE_sdata4:
        return cursor_signed(cursor, 4);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_unsigned(cursor, 8);
    default:
        return cursor_fail(cursor);
    }
}

uintptr_t eh_frame_read_address(struct cursor *cursor, unsigned encoding)
{
    uintptr_t place = (uintptr_t)cursor->at;
    switch (encoding & ~FORMAT_MASK) {
    case DW_EH_PE_absptr:
        return read_value(cursor, encoding);
    case DW_EH_PE_pcrel:
        return place + read_value(cursor, encoding);
    default:
        return cursor_fail(cursor);
    }
}

static struct cursor cursor_at(const struct eh_frame_tables *tables, uintptr_t address)
{
    bool outside = address < tables->start || address > tables->end;
    return (struct cursor){(const uint8_t *)(outside ? tables->end : address),
                           (const uint8_t *)tables->end, outside};
}

/* The body of the CIE or FDE at `address`. */
static struct cursor record_at(const struct eh_frame_tables *tables, uintptr_t address)
{
    struct cursor cursor = cursor_at(tables, address);
    uint64_t length = cursor_unsigned(&cursor, 4);
    if (length == UINT32_MAX)
        length = cursor_unsigned(&cursor, 8);
    return cursor_take(&cursor, length);
}

static bool read_augmentation(const uint8_t *letters, struct cursor *cie,
                              struct eh_frame_entry *entry)
{
    if (*letters != 'z')
        return *letters == '\0';
    entry->has_augmentation_data = true;
    struct cursor data = cursor_take(cie, cursor_uleb(cie));
    while (*++letters) {
        if (*letters == 'R')
            entry->address_encoding = (uint8_t)cursor_unsigned(&data, 1);
        else if (*letters == 'P') /* the personality routine */
            read_value(&data, (unsigned)cursor_unsigned(&data, 1));
        else if (*letters == 'L') /* the encoding of exception tables */
            cursor_unsigned(&data, 1);
        else if (*letters == 'S')
            entry->is_signal_frame = true;
        else if (*letters != 'B' && *letters != 'G') /* aarch64's signing key and stack tags */
            return false;
    }
    return !data.failed;
}

static bool read_cie(struct cursor cie, struct eh_frame_entry *entry)
{
    uint64_t id = cursor_unsigned(&cie, 4), version = cursor_unsigned(&cie, 1);
    const uint8_t *letters = cie.at;
    while (cursor_unsigned(&cie, 1))
        continue;
    if (version == 4)
        cursor_take(&cie, 2); /* the sizes of addresses and segment selectors */
    *entry = (struct eh_frame_entry){.code_factor = cursor_uleb(&cie)};
    entry->data_factor = cursor_sleb(&cie);
    entry->return_register = version == 1 ? cursor_unsigned(&cie, 1) : cursor_uleb(&cie);
    if (cie.failed || id != 0 || version > 4 || !read_augmentation(letters, &cie, entry))
        return false;
    entry->common_program = cie;
    return !cie.failed;
}

static struct table_row table_row_at(const uint8_t *table, size_t index)
{
    struct table_row row;
    memcpy(&row, table + index * sizeof row, sizeof row);
    return row;
}

/* What .eh_frame_hdr holds. A linker that could not sort the entries leaves out the table. */
struct header {
    uintptr_t section;
    const uint8_t *table;
    uint64_t count;
};

static struct header read_header(const struct eh_frame_tables *tables)
{
    struct cursor cursor = cursor_at(tables, tables->header);
    uint64_t version = cursor_unsigned(&cursor, 1);
    unsigned section_encoding = (unsigned)cursor_unsigned(&cursor, 1);
    unsigned count_encoding = (unsigned)cursor_unsigned(&cursor, 1);
    uint64_t table_encoding = cursor_unsigned(&cursor, 1);
    uintptr_t section = eh_frame_read_address(&cursor, section_encoding);
    if (version != 1 || cursor.failed)
        return (struct header){0};
    uint64_t count = read_value(&cursor, count_encoding);
    bool is_usable = table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
                     count <= cursor_left(&cursor) / sizeof(struct table_row);
    return (struct header){section, cursor.at, is_usable ? count : 0};
}

/* Returns the FDE of the last function that starts at or before `address`. */
static uintptr_t search_table(const struct eh_frame_tables *tables, struct header header,
                              uintptr_t address)
{
    intptr_t wanted = (intptr_t)(address - tables->header);
    size_t first = 0;
    for (size_t count = header.count; count > 1;) {
        size_t half = count / 2;
        first += table_row_at(header.table, first + half).function <= wanted ? half : 0;
        count -= half;
    }
    return tables->header + (uintptr_t)table_row_at(header.table, first).entry;
}

bool eh_frame_read_entry(const struct eh_frame_tables *tables, uintptr_t record,
                         struct eh_frame_entry *entry)
{
    struct cursor fde = record_at(tables, record);
    uintptr_t pointer = (uintptr_t)fde.at, distance = cursor_unsigned(&fde, 4);
    if (!distance || !read_cie(record_at(tables, pointer - distance), entry))
        return false;
    entry->function_start = eh_frame_read_address(&fde, entry->address_encoding);
    entry->function_bytes = read_value(&fde, entry->address_encoding);
    if (entry->has_augmentation_data)
        cursor_take(&fde, cursor_uleb(&fde));
    entry->program = fde;
    return !fde.failed;
}

bool eh_frame_find(const struct eh_frame_tables *tables, uintptr_t address,
                   struct eh_frame_entry *entry)
{
    struct header header = read_header(tables);
    return header.count &&
           eh_frame_read_entry(tables, search_table(tables, header, address), entry) &&
           eh_frame_covers(entry, address);
}

bool eh_frame_has_table(const struct eh_frame_tables *tables, uintptr_t *section)
{
    struct header header = read_header(tables);
    *section = header.section;
    return header.count;
}
