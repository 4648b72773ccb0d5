#include "symbolize/dwarf_file.h"

#include <dwarf.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "symbolize/base/memory.h"
#include "symbolize/search.h"

#define ALT_LINK_SECTION ".gnu_debugaltlink"

static bool is_needed(const char *name)
{
    return strstr(name, "debug_") ? elf_is_used_dwarf(name) : strcmp(name, ALT_LINK_SECTION) != 0;
}

/* libdw reads and inflates every section that it knows, and would open an alt file unchecked. It
 * skips those that our copy of the headers calls empty. */
static void hide_unneeded_sections(Elf *elf)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!is_needed(elf_section_name(elf, section, &header))) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }
}

/* `kind` is the name without .debug_ or .zdebug_. libdw must have loaded and inflated it. */
static struct cursor debug_section(Elf *elf, const char *kind)
{
    static const unsigned char nothing[1];
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name = strstr(elf_section_name(elf, section, &header), "debug_");
        if (!name || strcmp(name + strlen("debug_"), kind) != 0)
            continue;
        const Elf_Data *data = elf_getdata(section, NULL);
        if (data && data->d_buf)
            return (struct cursor){.at = data->d_buf,
                                   .end = (const unsigned char *)data->d_buf + data->d_size,
                                   .big_endian = elf_getident(elf, NULL)[EI_DATA] == ELFDATA2MSB};
    }
    return (struct cursor){.at = nothing, .end = nothing};
}

/* libdw hands out pointers to strings in a section, and trusts them to end. In a sound file the
 * last byte is zero already, and the memory is our own copy. */
static void terminate(struct cursor section)
{
    if (section.at < section.end)
        ((unsigned char *)section.end)[-1] = 0;
}

__attribute__((noreturn)) static void run_out_of_memory(void)
{
    xmalloc_failed(0);
}

static Dwarf *read_dwarf(struct elf_file *file, Elf *elf)
{
    hide_unneeded_sections(elf);
    Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    if (dwarf) {
        dwarf_new_oom_handler(dwarf, run_out_of_memory);
        terminate(debug_section(elf, "str"));
        terminate(debug_section(elf, "line_str"));
    }
    if (elf_file_finish(file, elf))
        return dwarf;
    dwarf_end(dwarf);
    return NULL;
}

static Elf_Data *read_alt_link(Elf *elf)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (strcmp(elf_section_name(elf, section, &header), ALT_LINK_SECTION) == 0)
            return elf_getdata(section, NULL);
    }
    return NULL;
}

/* The link is a path, a zero byte and a build-id. */
static void load_alt(struct dwarf_file *loaded, const struct elf_file *owner, const Elf_Data *link)
{
    const unsigned char *bytes = link->d_buf;
    size_t id_at = strnlen(link->d_buf, link->d_size) + 1;
    if (id_at >= link->d_size)
        return;
    char *build_id = elf_build_id_text(bytes + id_at, link->d_size - id_at);
    struct elf_file file;
    if (search_alt_file(&file, link->d_buf, build_id, owner)) {
        loaded->alt_elf = elf_file_begin(&file);
        loaded->alt = loaded->alt_elf ? read_dwarf(&file, loaded->alt_elf) : NULL;
        if (loaded->alt)
            dwarf_setalt(loaded->dwarf, loaded->alt);
        elf_file_close(&file);
    }
    free(build_id);
}

/* libdw starts from where the descriptor leads. */
static void locate_split_files(struct dwarf_file *loaded, int fd)
{
    char link[32];
    char real[PATH_MAX];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    loaded->folder = search_real_folder(link);
    loaded->package = xasprintf("%s.dwp", realpath(link, real) ? real : link);
}

/* libdw has inflated what it can, and passes over the rest. */
static enum debug_trouble compression_trouble(Elf *elf)
{
    enum { ZSTD = 2 };
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        GElf_Chdr compression;
        if (elf_is_used_dwarf(elf_section_name(elf, section, &header)) &&
            header.sh_flags & SHF_COMPRESSED)
            return gelf_getchdr(section, &compression) && compression.ch_type == ZSTD
                       ? DEBUG_ZSTD
                       : DEBUG_UNREADABLE;
    }
    return DEBUG_FINE;
}

bool dwarf_file_load(struct dwarf_file *loaded, struct elf_file *file, enum debug_trouble *trouble)
{
    *loaded = (struct dwarf_file){.elf = file->has_dwarf ? elf_file_begin(file) : NULL};
    if (!loaded->elf)
        return false;
    const Elf_Data *link = read_alt_link(loaded->elf);
    loaded->dwarf = read_dwarf(file, loaded->elf);
    enum debug_trouble compression = compression_trouble(loaded->elf);
    if (!loaded->dwarf || compression) {
        *trouble = compression ? compression : file->changed ? DEBUG_FINE : DEBUG_UNREADABLE;
        dwarf_file_close(loaded);
        return false;
    }
    loaded->lines = debug_section(loaded->elf, "line");
    loaded->line_strings = debug_section(loaded->elf, "line_str");
    loaded->strings = debug_section(loaded->elf, "str");
    locate_split_files(loaded, file->fd);
    if (link && link->d_buf)
        load_alt(loaded, file, link);
    return true;
}

void dwarf_file_close(struct dwarf_file *loaded)
{
    dwarf_end(loaded->dwarf);
    dwarf_end(loaded->alt);
    elf_end(loaded->elf);
    elf_end(loaded->alt_elf);
    free(loaded->folder);
    free(loaded->package);
    *loaded = (struct dwarf_file){0};
}

/* Whether libdw would meet a FIFO or a device at `name`, taken from `dir`, taken from `base`. */
static bool is_special(const char *base, const char *dir, const char *name)
{
    char *path = *name == '/'  ? xstrdup(name)
                 : *dir == '/' ? xasprintf("%s/%s", dir, name)
                               : xasprintf("%s/%s/%s", base, dir, name);
    struct stat status;
    bool special = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
    free(path);
    return special;
}

bool dwarf_file_enter_split(struct dwarf_file *loaded, Dwarf_Die *root)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr(root, DW_AT_dwo_name, &attribute));
    if (!name)
        name = dwarf_formstring(dwarf_attr(root, DW_AT_GNU_dwo_name, &attribute));
    if (!name)
        return false;
    const char *dir = dwarf_formstring(dwarf_attr(root, DW_AT_comp_dir, &attribute));
    if (is_special("", "", loaded->package) || is_special(loaded->folder, ".", name) ||
        (dir && is_special(loaded->folder, dir, name)))
        return false;
    Dwarf_Die split;
    if (dwarf_cu_info(root->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) != 0 || !split.addr) {
        loaded->trouble = access(loaded->package, F_OK) == 0 ? DEBUG_PACKAGE : DEBUG_NO_DWO;
        return false;
    }
    *root = split;
    return true;
}
