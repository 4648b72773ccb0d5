#include "symbolize/line_header.h"

#include <dwarf.h>

#include "symbolize/base/memory.h"

struct header_reader {
    struct cursor bytes;
    const struct dwarf_file *file;
    unsigned offset_size;
};

static const char *read_string_offset(struct header_reader *reader, struct cursor section)
{
    cursor_take(&section, cursor_number(&reader->bytes, reader->offset_size));
    return cursor_string(&section);
}

/* Reads a string into `text`, or returns a number. */
static uint64_t read_form(struct header_reader *reader, uint64_t form, const char **text)
{
    struct cursor *bytes = &reader->bytes;
    switch (form) {
    case DW_FORM_string:
        *text = cursor_string(bytes);
        return 0;
    case DW_FORM_line_strp:
        *text = read_string_offset(reader, reader->file->line_strings);
        return 0;
    case DW_FORM_strp:
        *text = read_string_offset(reader, reader->file->strings);
        return 0;
    case DW_FORM_udata:
        return cursor_varint(bytes, false);
    case DW_FORM_data1:
        return cursor_number(bytes, 1);
    case DW_FORM_data2:
        return cursor_number(bytes, 2);
    case DW_FORM_data4:
        return cursor_number(bytes, 4);
    case DW_FORM_data8:
        return cursor_number(bytes, 8);
    case DW_FORM_data16:
        return cursor_number(bytes, 16);
    case DW_FORM_block:
        cursor_take(bytes, cursor_varint(bytes, false));
        return 0;
    default:
        bytes->failed = true;
        return 0;
    }
}

/* Since DWARF 5, a list starts with the meaning and the form of each of its columns. */
static void read_described_list(struct header_reader *reader, line_file_list *list)
{
    uint64_t columns = cursor_number(&reader->bytes, 1);
    const struct cursor descriptions = reader->bytes;
    for (uint64_t i = 0; i < 2 * columns; i++)
        cursor_varint(&reader->bytes, false);

    uint64_t count = cursor_varint(&reader->bytes, false);
    for (uint64_t row = 0; row < count && columns && !reader->bytes.failed; row++) {
        struct line_file entry = {0};
        struct cursor description = descriptions;
        for (uint64_t column = 0; column < columns; column++) {
            uint64_t meaning = cursor_varint(&description, false);
            const char *text = NULL;
            uint64_t number = read_form(reader, cursor_varint(&description, false), &text);
            if (meaning == DW_LNCT_path)
                entry.name = text;
            else if (meaning == DW_LNCT_directory_index)
                entry.dir = number;
        }
        VEC_PUSH(list, entry);
    }
}

/* Before DWARF 5, both lists count from 1. */
static void read_plain_lists(struct line_header *header, struct cursor *bytes, Dwarf_Die *root)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr(root, DW_AT_comp_dir, &attribute));
    VEC_PUSH(&header->dirs, (struct line_file){.name = name});
    while (*(name = cursor_string(bytes)))
        VEC_PUSH(&header->dirs, (struct line_file){.name = name});

    VEC_PUSH(&header->files, (struct line_file){0});
    while (*(name = cursor_string(bytes))) {
        VEC_PUSH(&header->files,
                 (struct line_file){.name = name, .dir = cursor_varint(bytes, false)});
        cursor_varint(bytes, false); /* the file's time */
        cursor_varint(bytes, false); /* and size */
    }
}

bool line_header_read(struct line_header *header, const struct dwarf_file *file, Dwarf_Die *root)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    if (dwarf_formudata(dwarf_attr(root, DW_AT_stmt_list, &attribute), &offset))
        return false;
    struct cursor section = file->lines;
    cursor_take(&section, offset);
    struct header_reader reader = {.file = file, .offset_size = 4};
    uint64_t length = cursor_number(&section, 4);
    if (length == DWARF3_LENGTH_64_BIT) {
        reader.offset_size = 8;
        length = cursor_number(&section, 8);
    }
    struct cursor *table = &header->program;
    *table = cursor_take(&section, length);
    uint64_t version = cursor_number(table, 2);
    cursor_take(table, version >= 5 ? 2 : 0); /* the sizes of an address and of a segment */

    struct cursor *bytes = &reader.bytes;
    *bytes = cursor_take(table, cursor_number(table, reader.offset_size));
    header->address_step = (uint8_t)cursor_number(bytes, 1);
    cursor_take(bytes, version >= 4 ? 2 : 1); /* operations per instruction; default_is_stmt */
    header->line_base = (int8_t)cursor_number(bytes, 1);
    header->line_range = (uint8_t)cursor_number(bytes, 1);
    header->opcode_base = (uint8_t)cursor_number(bytes, 1);
    header->operand_counts = cursor_take(bytes, header->opcode_base - UINT64_C(1)).at;
    if (bytes->failed || version < 2 || version > 5 || !header->line_range)
        return false;

    if (version >= 5) {
        read_described_list(&reader, &header->dirs);
        read_described_list(&reader, &header->files);
    } else {
        read_plain_lists(header, bytes, root);
    }
    return !bytes->failed;
}

/* By the text alone: the sources need not be on this machine. */
static void simplify_path(char *path)
{
    char *start = path + (*path == '/');
    char *fixed = start; /* the end of the leading "../" parts, which must stay */
    char *out = start;
    for (const char *part = start; *part;) {
        size_t length = strcspn(part, "/");
        size_t step = length + (part[length] == '/');
        bool up = length == 2 && part[0] == '.' && part[1] == '.';
        if (up && out > fixed) {
            for (out--; out > fixed && out[-1] != '/';)
                out--;
        } else if (length > 1 || (length == 1 && *part != '.')) {
            out = (char *)memmove(out, part, step) + step;
            fixed = up ? out : fixed;
        }
        part += step;
    }
    *out = '\0';
}

static char *make_path(const struct line_header *header, const struct line_file *file)
{
    char *path = xstrdup(file->name);
    /* A file is relative to its folder, and any other folder to the first. */
    for (uint64_t dir = file->dir; *path != '/' && dir < header->dirs.count; dir = 0) {
        const char *folder = header->dirs.items[dir].name;
        if (folder && *folder)
            path = reconcat(path, folder, "/", path, NULL);
        if (dir == 0)
            break;
    }
    simplify_path(path);
    return path;
}

const char *line_header_path(struct line_header *header, uint32_t number)
{
    if (number >= header->files.count)
        return NULL;
    struct line_file *file = &header->files.items[number];
    if (!file->path && file->name && *file->name)
        file->path = make_path(header, file);
    return file->path;
}

void line_header_free(struct line_header *header)
{
    VEC_EACH (file, &header->files)
        free(file->path);
    VEC_FREE(&header->files);
    VEC_FREE(&header->dirs);
}
