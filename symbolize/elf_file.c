#include "symbolize/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "symbolize/base/memory.h"

/* How much memory a byte of a section takes, with the indexes that are built from it. */
enum { SYMBOL_FACTOR = 5, COMPRESSED_FACTOR = 4, DWARF_PERCENT = 150 };

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

/* Merely opening a device can have effects, so look first. The flags cover a swap in between. */
static int open_regular(const char *path, struct stat *status)
{
    if (stat(path, status) != 0 || !S_ISREG(status->st_mode))
        return -1;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd >= 0 && (fstat(fd, status) != 0 || !S_ISREG(status->st_mode))) {
        close(fd);
        return -1;
    }
    return fd;
}

static uint32_t crc_of_start(int fd, off_t size)
{
    unsigned char buffer[32768];
    uLong crc = 0;
    for (off_t at = 0; at < size;) {
        size_t wanted = size - at < (off_t)sizeof buffer ? (size_t)(size - at) : sizeof buffer;
        ssize_t got = pread(fd, buffer, wanted, at);
        if (got <= 0)
            break;
        crc = crc32(crc, buffer, (uInt)got);
        at += got;
    }
    return (uint32_t)crc;
}

/* The change time is of no use: deleting the file moves it. The first page holds the build-id and
 * the layout, and so reveals a rewrite that kept the size and the modification time. */
static bool is_unchanged(const struct elf_file *file)
{
    const struct stat *then = &file->identity;
    struct stat now;
    return fstat(file->fd, &now) == 0 && now.st_size == then->st_size &&
           now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == then->st_mtim.tv_nsec &&
           crc_of_start(file->fd, ELF_HEAD_BYTES) == file->head_crc;
}

const char *elf_section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
    size_t names;
    if (!gelf_getshdr(section, header)) {
        *header = (GElf_Shdr){0};
        return "";
    }
    if (header->sh_type == SHT_NOBITS || elf_getshdrstrndx(elf, &names) != 0)
        return "";
    const char *name = elf_strptr(elf, names, header->sh_name);
    return name ? name : "";
}

char *elf_build_id_text(const unsigned char *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    char *text = xcalloc(2 * size + 1, 1);
    for (size_t i = 0; i < size; i++) {
        text[2 * i] = digits[bytes[i] >> 4];
        text[2 * i + 1] = digits[bytes[i] & 15];
    }
    return text;
}

bool elf_is_used_dwarf(const char *name)
{
    static const char *const used[] = {"info", "abbrev", "str",    "str_offsets", "line_str",
                                       "line", "addr",   "ranges", "rnglists",    "types"};
    const char *kind = strstr(name, "debug_");
    for (size_t i = 0; kind && i < ARRAY_SIZE(used); i++)
        if (strcmp(kind + strlen("debug_"), used[i]) == 0)
            return true;
    return false;
}

static void count_memory(struct elf_file *file, const char *name, const GElf_Shdr *header)
{
    /* libelf reads no section that claims more. */
    uint64_t bytes = header->sh_size <= (uint64_t)file->identity.st_size ? header->sh_size : 0;
    if (header->sh_type == SHT_SYMTAB || header->sh_type == SHT_DYNSYM)
        file->symbol_bytes += bytes * SYMBOL_FACTOR;
    else if (header->sh_type == SHT_STRTAB)
        file->symbol_bytes += bytes;
    else if (strcmp(name, ".gnu_debugdata") == 0)
        file->symbol_bytes += bytes * COMPRESSED_FACTOR * SYMBOL_FACTOR;
    else if (elf_is_used_dwarf(name))
        file->dwarf_bytes +=
            bytes * DWARF_PERCENT / 100 *
            ((header->sh_flags & SHF_COMPRESSED) || name[1] == 'z' ? COMPRESSED_FACTOR : 1);
}

static bool read_summary(struct elf_file *file, Elf *elf)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header) || (header.e_type != ET_EXEC && header.e_type != ET_DYN &&
                                        header.e_type != ET_REL /* as dwz's shared files are */))
        return false;
    /* libelf shows a file that was cut short as one without sections. */
    if (header.e_shoff && !elf_nextscn(elf, NULL))
        return false;

    file->is_executable = header.e_type == ET_EXEC;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr section_header;
        const char *name = elf_section_name(elf, section, &section_header);
        count_memory(file, name, &section_header);
        file->is_executable |= strcmp(name, ".interp") == 0;
        file->has_python |= strcmp(name, ".PyRuntime") == 0;
        file->has_symtab |= section_header.sh_type == SHT_SYMTAB;
        file->has_dwarf |= strcmp(name, ".debug_info") == 0 || strcmp(name, ".zdebug_info") == 0;
    }
    const void *id = NULL;
    ssize_t id_size = dwelf_elf_gnu_build_id(elf, &id);
    file->build_id = elf_build_id_text(id, id_size > 0 ? (size_t)id_size : 0);
    const char *link = dwelf_elf_gnu_debuglink(elf, &file->debuglink_crc);
    file->debuglink = link ? xstrdup(link) : NULL;
    return true;
}

enum symbol_status elf_file_open(struct elf_file *file, const char *path)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);

    *file = (struct elf_file){0};
    struct stat identity;
    int fd = open_regular(path, &identity);
    if (fd < 0)
        return stat(path, &identity) == 0 && !S_ISREG(identity.st_mode) ? SYMBOL_BROKEN
                                                                        : SYMBOL_MISSING;
    *file = (struct elf_file){.path = xstrdup(path),
                              .fd = fd,
                              .identity = identity,
                              .head_crc = crc_of_start(fd, ELF_HEAD_BYTES)};
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    bool usable = elf && read_summary(file, elf) && elf_file_finish(file, elf);
    elf_end(elf);
    if (!usable)
        elf_file_close(file);
    return usable ? SYMBOL_OK : SYMBOL_BROKEN;
}

void elf_file_close(struct elf_file *file)
{
    elf_file_park(file);
    free(file->path);
    free(file->build_id);
    free(file->debuglink);
    *file = (struct elf_file){0};
}

void elf_file_park(struct elf_file *file)
{
    if (file->path && file->fd >= 0)
        close(file->fd);
    file->fd = -1;
}

bool elf_file_reopen(struct elf_file *file)
{
    struct stat status;
    if (file->fd < 0)
        file->fd = open_regular(file->path, &status);
    if (file->fd >= 0 && !is_unchanged(file))
        elf_file_park(file);
    return file->fd >= 0;
}

Elf *elf_file_begin(struct elf_file *file)
{
    if (!file->path || file->changed)
        return NULL;
    struct stat status;
    if (file->fd < 0 && (file->fd = open_regular(file->path, &status)) < 0)
        return NULL;
    file->changed = !is_unchanged(file);
    return file->changed ? NULL : elf_begin(file->fd, ELF_C_READ, NULL);
}

bool elf_file_finish(struct elf_file *file, Elf *elf)
{
    elf_cntl(elf, ELF_C_FDDONE);
    file->changed = !is_unchanged(file);
    return !file->changed;
}

bool elf_file_has_crc(const struct elf_file *file, uint32_t crc)
{
    return crc_of_start(file->fd, file->identity.st_size) == crc;
}
