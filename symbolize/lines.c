#include "symbolize/lines.h"

#include <dwarf.h>

#include "export/base/memory.h"

void lines_index(struct lines *lines, const struct dwarf_file *file, Dwarf_Die *root)
{
    (void)file;
    lines->root = *root;
    if (dwarf_getsrcfiles(root, &lines->files, &lines->count) != 0)
        lines->count = 0;
    lines->paths = xcalloc(lines->count, sizeof *lines->paths);
}

void lines_find(struct lines *lines, uint64_t address, const char **file, uint32_t *line)
{
    Dwarf_Line *row = dwarf_getsrc_die(&lines->root, address);
    Dwarf_Files *files;
    size_t index;
    int number;
    if (dwarf_line_file(row, &files, &index) != 0 || dwarf_lineno(row, &number) != 0)
        return;
    *file = lines_file(lines, (uint32_t)index);
    *line = (uint32_t)number;
}

const char *lines_file(struct lines *lines, uint32_t number)
{
    if (number >= lines->count)
        return NULL;
    if (!lines->paths[number]) {
        Dwarf_Attribute attribute;
        const char *dir = dwarf_formstring(dwarf_attr(&lines->root, DW_AT_comp_dir, &attribute));
        const char *name = dwarf_filesrc(lines->files, number, NULL, NULL);
        lines->paths[number] = *name == '/' || !dir ? xstrdup(name) : xasprintf("%s/%s", dir, name);
    }
    return lines->paths[number];
}

void lines_free(struct lines *lines)
{
    for (size_t i = 0; i < lines->count; i++)
        free(lines->paths[i]);
    free(lines->paths);
}
