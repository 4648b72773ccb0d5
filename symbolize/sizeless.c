#include "symbolize/sizeless.h"

#include <dwarf.h>

#include "symbolize/elf_file.h"

/* The one layout that linkers write. */
struct table_header {
    uint8_t version, section_encoding, count_encoding, table_encoding;
    int32_t section;
    uint32_t count;
};

struct table_row {
    int32_t function, entry;
};

static function_starts read_table(const Elf_Data *data, uint64_t address)
{
    function_starts starts = {0};
    struct table_header header;
    if (!data || !data->d_buf || data->d_size < sizeof header)
        return starts;
    memcpy(&header, data->d_buf, sizeof header);
    if (header.version != 1 || header.section_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4) ||
        header.count_encoding != DW_EH_PE_udata4 ||
        header.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        header.count > (data->d_size - sizeof header) / sizeof(struct table_row))
        return starts;
    for (size_t i = 0; i < header.count; i++) {
        struct table_row row;
        memcpy(&row, (const char *)data->d_buf + sizeof header + i * sizeof row, sizeof row);
        VEC_PUSH(&starts, address + (uint64_t)(int64_t)row.function);
    }
    return starts;
}

function_starts sizeless_read_starts(Elf *elf)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (strcmp(elf_section_name(elf, section, &header), ".eh_frame_hdr") == 0)
            return read_table(elf_rawdata(section, NULL), header.sh_addr);
    return (function_starts){0};
}

static size_t first_after(const function_starts *starts, uint64_t address)
{
    size_t next = 0;
    for (size_t high = starts->count; next < high;) {
        size_t middle = next + (high - next) / 2;
        if (starts->items[middle] <= address)
            next = middle + 1;
        else
            high = middle;
    }
    return next;
}

uint64_t sizeless_start_of(const function_starts *starts, uint64_t address)
{
    /* A wider gap holds code that has no unwind tables, such as Go's. */
    enum { LARGEST_FUNCTION_BYTES = 512 << 10 };
    size_t next = first_after(starts, address);
    uint64_t end = next < starts->count ? starts->items[next] : address;
    return next && end - starts->items[next - 1] <= LARGEST_FUNCTION_BYTES ? starts->items[next - 1]
                                                                           : 0;
}

uint64_t sizeless_end_of(const function_starts *starts, uint64_t start)
{
    size_t next = first_after(starts, start);
    return next && next < starts->count && starts->items[next - 1] == start ? starts->items[next]
                                                                            : 0;
}

uint64_t sizeless_limit(Elf *elf, const GElf_Sym *symbol, const function_starts *starts,
                        bool has_every_function)
{
    GElf_Shdr section;
    if (!gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section) ||
        !(section.sh_flags & SHF_EXECINSTR) || symbol->st_value < section.sh_addr)
        return 0;
    size_t next = first_after(starts, symbol->st_value);
    if (!has_every_function && (!next || starts->items[next - 1] != symbol->st_value))
        return 0;
    uint64_t end = section.sh_addr + section.sh_size;
    return next < starts->count && starts->items[next] < end ? starts->items[next] : end;
}

static void end_at_next(range_list *ranges, const range_list *bounds)
{
    size_t next = 0;
    VEC_EACH (range, ranges) {
        while (next < bounds->count && bounds->items[next].low <= range->low)
            next++;
        if (next < bounds->count && bounds->items[next].low < range->high)
            range->high = bounds->items[next].low;
    }
}

void sizeless_trim(range_list *sizeless, const range_list *sized)
{
    end_at_next(sizeless, sizeless);
    end_at_next(sizeless, sized);
    /* A label inside a function, or a second name for it, does not reach past its end. */
    VEC_KEEP_IF(range, sizeless, !ranges_first(sized, range->low));
    ranges_sort(sizeless);
}
