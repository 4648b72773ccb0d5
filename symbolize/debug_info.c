#include "symbolize/debug_info.h"

#include <dwarf.h>

#include "symbolize/base/memory.h"
#include "symbolize/dwarf_file.h"
#include "symbolize/lines.h"
#include "symbolize/scopes.h"

struct unit {
    Dwarf_Die root;
    bool indexed;
    struct scopes scopes;
    struct lines lines;
};

struct debug_info {
    struct dwarf_file file;
    VEC(struct unit) units;
    range_list ranges;
    struct die_names names;
};

/* The ranges come from the units themselves: Clang writes no .debug_aranges, so in a program from
 * two compilers that section is incomplete. */
static void list_units(struct debug_info *info)
{
    Dwarf_Die root;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(info->file.dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;)
        if (root.addr && scopes_add_die_ranges(&info->ranges, &root, (uint32_t)info->units.count))
            VEC_PUSH(&info->units, (struct unit){.root = root});
    ranges_sort(&info->ranges);
}

struct debug_info *debug_info_load(struct elf_file *file, enum debug_trouble *trouble)
{
    struct dwarf_file loaded;
    if (!dwarf_file_load(&loaded, file, trouble))
        return NULL;
    struct debug_info *info = xcalloc(1, sizeof *info);
    info->file = loaded;
    list_units(info);
    return info;
}

enum debug_trouble debug_info_trouble(const struct debug_info *info)
{
    return info->file.trouble;
}

void debug_info_free(struct debug_info *info)
{
    if (!info)
        return;
    VEC_EACH (unit, &info->units) {
        scopes_free(&unit->scopes);
        lines_free(&unit->lines);
    }
    VEC_FREE(&info->units);
    VEC_FREE(&info->ranges);
    die_names_free(&info->names);
    dwarf_file_close(&info->file);
    free(info);
}

static void index_unit(struct debug_info *info, struct unit *unit)
{
    unit->indexed = true;
    lines_index(&unit->lines, &info->file, &unit->root);
    Dwarf_Die root = unit->root;
    bool split = dwarf_file_enter_split(&info->file, &root);
    scopes_index(&unit->scopes, &root);
    for (uint32_t id = 1; split && id <= unit->scopes.all.count; id++)
        scopes_get(&unit->scopes, id, &info->names);
}

/* Several units may claim one copy of an inline function. The linker kept the first one's. */
static struct unit *find_unit(struct debug_info *info, uint64_t address)
{
    uint32_t first = UINT32_MAX;
    for (const struct range *range = ranges_first(&info->ranges, address); range;
         range = ranges_next(&info->ranges, range, address))
        if (range->value < first)
            first = range->value;
    return first == UINT32_MAX ? NULL : &info->units.items[first];
}

/* Fortran's symbols add an underscore, and call every main program MAIN__. */
static bool prefers_source_names(Dwarf_Die *root)
{
    enum { FORTRAN_2018 = 0x2d };
    int language = dwarf_srclang(root);
    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
           language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
           language == DW_LANG_Fortran08 || language == FORTRAN_2018;
}

size_t debug_info_lookup(struct debug_info *info, uint64_t address, const char *symbol,
                         struct symbol_frame *frames, size_t capacity)
{
    struct symbol_frame frame = {.function = symbol};
    size_t count = 0;
    struct unit *unit = find_unit(info, address);
    if (!unit) {
        frames[0] = frame;
        return 1;
    }
    if (!unit->indexed)
        index_unit(info, unit);
    lines_find(&unit->lines, address, &frame);

    uint32_t id = scopes_find(&unit->scopes, address);
    while (id && unit->scopes.all.items[id - 1].caller) {
        const struct scope *inlined = scopes_get(&unit->scopes, id, &info->names);
        id = inlined->caller;
        if (inlined->is_part)
            continue;
        if (count + 1 < capacity && inlined->name)
            frames[count++] = (struct symbol_frame){inlined->name, frame.file, .line = frame.line};
        frame.file = line_header_path(&unit->lines.header, inlined->call_file);
        frame.line = inlined->call_line;
    }
    const char *own = id && (!symbol || prefers_source_names(&unit->root))
                          ? scopes_get(&unit->scopes, id, &info->names)->name
                          : NULL;
    frame.function = own ? own : symbol;
    frames[count] = frame;
    return count + 1;
}
