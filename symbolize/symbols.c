#include "symbolize/symbols.h"

#include "symbolize/base/text.h"
#include "symbolize/demangle.h"
#include "symbolize/mini_debug_info.h"
#include "symbolize/sizeless.h"
#include "symbolize/variants.h"

/* The least preferred comes last. */
enum exposure { EXPORTED, GLOBAL, OLD_VERSION, LOCAL };

enum { VERSION_HIDDEN = 0x8000 };

struct symbol {
    const char *raw;
    char *readable; /* made on first use */
    enum exposure exposure;
};

/* The raw names point into what this has loaded. */
struct name_owner {
    Elf *elf;
};

struct table {
    Elf *elf;
    Elf_Data *entries, *names;
    Elf_Data *versions; /* may be NULL */
    bool dynamic;
    uint64_t code_mask;
};

static enum exposure exposure_of(const struct table *table, const GElf_Sym *entry, int index)
{
    GElf_Versym version;
    if (GELF_ST_BIND(entry->st_info) == STB_LOCAL)
        return LOCAL;
    if (!table->dynamic)
        return GLOBAL;
    if (gelf_getversym(table->versions, index, &version) && (version & VERSION_HIDDEN))
        return OLD_VERSION;
    return EXPORTED;
}

/* Assembly need not give a function a type, but a local symbol without one is only a label. */
static bool is_sizeless_function(const GElf_Sym *entry)
{
    int type = GELF_ST_TYPE(entry->st_info);
    return !entry->st_size && entry->st_shndx != SHN_UNDEF &&
           (type == STT_FUNC || (type == STT_NOTYPE && GELF_ST_BIND(entry->st_info) != STB_LOCAL));
}

/* `strip --discard-all` leaves a .symtab without the static functions. */
static bool has_local_functions(const struct table *table)
{
    GElf_Sym entry;
    for (int i = 1; !table->dynamic && gelf_getsym(table->entries, i, &entry); i++)
        if (entry.st_info == GELF_ST_INFO(STB_LOCAL, STT_FUNC))
            return true;
    return false;
}

static void add_entries(struct symbols *symbols, const struct table *table,
                        const function_starts *starts)
{
    GElf_Sym entry;
    bool has_every_function = has_local_functions(table);
    for (int i = 1; gelf_getsym(table->entries, i, &entry); i++) {
        int type = GELF_ST_TYPE(entry.st_info);
        bool is_code = type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE;
        if ((!is_code && type != STT_OBJECT) || entry.st_shndx == SHN_UNDEF ||
            entry.st_shndx == SHN_ABS || entry.st_name >= table->names->d_size)
            continue;
        entry.st_value &= is_code ? table->code_mask : UINT64_MAX;
        uint32_t number = (uint32_t)symbols->all.count;
        if (is_sizeless_function(&entry))
            ranges_add(&symbols->sizeless, entry.st_value,
                       sizeless_limit(table->elf, &entry, starts, has_every_function), number);
        else
            ranges_add(&symbols->ranges[is_code ? SYMBOL_CODE : SYMBOL_DATA], entry.st_value,
                       entry.st_value + entry.st_size, number);
        VEC_PUSH(&symbols->all,
                 (struct symbol){.raw = (const char *)table->names->d_buf + entry.st_name,
                                 .exposure = exposure_of(table, &entry, i)});
    }
}

static void add_variants(struct symbols *symbols, const struct table *table,
                         const range_list *variants)
{
    /* These would win over the usual names of their functions, for being shorter. */
    static const char *const old_names[] = {"index", "rindex", "bcmp", NULL};
    GElf_Sym entry;
    VEC_EACH (variant, variants) {
        if (!gelf_getsym(table->entries, (int)variant->value, &entry) ||
            entry.st_name >= table->names->d_size)
            continue;
        const char *name = (const char *)table->names->d_buf + entry.st_name;
        if (starts_with_any(name, old_names))
            continue;
        ranges_add(&symbols->ranges[SYMBOL_CODE], variant->low, variant->high,
                   (uint32_t)symbols->all.count);
        VEC_PUSH(&symbols->all, (struct symbol){.raw = name, .exposure = EXPORTED});
    }
}

static Elf_Scn *find_section(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return section;
    return NULL;
}

/* Leaves `entries` NULL if there is no usable table of this type. */
static struct table read_table(Elf *elf, GElf_Word type)
{
    struct table table = {.elf = elf, .dynamic = type == SHT_DYNSYM};
    GElf_Ehdr file_header;
    GElf_Shdr header;
    Elf_Scn *section = find_section(elf, type, &header);
    if (!section || !gelf_getehdr(elf, &file_header))
        return table;
    table.names = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
    if (!table.names || !table.names->d_buf || !table.names->d_size ||
        ((const char *)table.names->d_buf)[table.names->d_size - 1] != '\0')
        return table;
    table.entries = elf_getdata(section, NULL);
    if (table.dynamic)
        table.versions = elf_getdata(find_section(elf, SHT_GNU_versym, &header), NULL);
    /* On ARM, the lowest bit marks Thumb code. */
    table.code_mask = file_header.e_machine == EM_ARM ? ~UINT64_C(1) : UINT64_MAX;
    return table;
}

void symbols_add_file(struct symbols *symbols, struct elf_file *file)
{
    Elf *elf = elf_file_begin(file);
    if (!elf)
        return;
    VEC_PUSH(&symbols->owners, (struct name_owner){elf});
    struct table tables[] = {read_table(elf, SHT_DYNSYM), read_table(elf, SHT_SYMTAB)};
    Elf *inner = tables[1].entries ? NULL : mini_debug_info_begin(elf);
    if (inner) {
        VEC_PUSH(&symbols->owners, (struct name_owner){inner});
        tables[1] = read_table(inner, SHT_SYMTAB);
    }
    function_starts starts = sizeless_read_starts(elf);
    range_list variants = {0};
    if (tables[0].entries && !file->has_symtab)
        variants_find(elf, tables[0].entries, &starts, &variants);
    bool is_sound = elf_file_finish(file, elf);
    for (size_t i = 0; is_sound && i < sizeof tables / sizeof *tables; i++)
        if (tables[i].entries)
            add_entries(symbols, &tables[i], &starts);
    if (is_sound)
        add_variants(symbols, &tables[0], &variants);
    VEC_FREE(&variants);
    if (is_sound && !symbols->starts.count)
        symbols->starts = starts;
    else
        VEC_FREE(&starts);
}

void symbols_sort(struct symbols *symbols)
{
    for (int kind = 0; kind < SYMBOL_KINDS; kind++)
        ranges_sort(&symbols->ranges[kind]);
    ranges_sort(&symbols->sizeless);
    sizeless_trim(&symbols->sizeless, &symbols->ranges[SYMBOL_CODE]);
}

/* Negative if `a` is the alias that a programmer would write. */
static int compare_aliases(const struct symbol *a, const struct symbol *b)
{
    int order = COMPARE(a->exposure, b->exposure);
    if (!order)
        order = COMPARE(strspn(a->raw, "_"), strspn(b->raw, "_"));
    if (!order)
        order = COMPARE(strcspn(a->raw, "@"), strcspn(b->raw, "@"));
    return order ? order : strcmp(a->raw, b->raw);
}

const char *symbols_find(struct symbols *symbols, enum symbol_kind kind, uint64_t address,
                         uint64_t *offset)
{
    const range_list *ranges = &symbols->ranges[kind];
    const struct range *first = ranges_first(ranges, address);
    if (!first && kind == SYMBOL_CODE) {
        ranges = &symbols->sizeless;
        first = ranges_first(ranges, address);
    }
    if (!first)
        return NULL;
    struct symbol *best = &symbols->all.items[first->value];
    for (const struct range *alias = ranges_next(ranges, first, address);
         alias && alias->low == first->low; alias = ranges_next(ranges, alias, address))
        if (compare_aliases(&symbols->all.items[alias->value], best) < 0)
            best = &symbols->all.items[alias->value];
    if (!best->readable)
        best->readable = demangle_symbol(best->raw);
    *offset = address - first->low;
    return *best->readable ? best->readable : NULL;
}

bool symbols_include(const struct symbols *symbols, const char *const *prefixes)
{
    VEC_EACH (symbol, &symbols->all)
        if (symbol->exposure != LOCAL && starts_with_any(symbol->raw, prefixes))
            return true;
    return false;
}

bool symbols_export(const struct symbols *symbols, const char *name)
{
    VEC_EACH (symbol, &symbols->all)
        if (symbol->exposure == EXPORTED && strcmp(symbol->raw, name) == 0)
            return true;
    return false;
}

void symbols_free(struct symbols *symbols)
{
    VEC_EACH (symbol, &symbols->all)
        free(symbol->readable);
    VEC_FREE(&symbols->all);
    for (int kind = 0; kind < SYMBOL_KINDS; kind++)
        VEC_FREE(&symbols->ranges[kind]);
    VEC_FREE(&symbols->sizeless);
    VEC_FREE(&symbols->starts);
    VEC_EACH (owner, &symbols->owners)
        elf_end(owner->elf);
    VEC_FREE(&symbols->owners);
}
