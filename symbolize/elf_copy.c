#include "symbolize/elf_copy.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "symbolize/base/vec.h"
#include "symbolize/elf_file.h"

enum { MAX_MEMFD_NAME = 249 };

struct plan {
    VEC(struct part { uint64_t offset, bytes; }) parts;
    VEC(uint64_t)
    emptied; /* where the headers of the debug sections that are left out have their types */
    uint64_t file_bytes, bytes;
};

static void add_part(struct plan *plan, uint64_t offset, uint64_t bytes)
{
    if (offset >= plan->file_bytes)
        return;
    bytes = bytes < plan->file_bytes - offset ? bytes : plan->file_bytes - offset;
    VEC_PUSH(&plan->parts, (struct part){offset, bytes});
    plan->bytes += bytes;
}

static bool is_needed(const char *name, const GElf_Shdr *header)
{
    if (header->sh_type == SHT_NOBITS || header->sh_type == SHT_RELA || header->sh_type == SHT_REL)
        return false;
    return !(header->sh_flags & SHF_ALLOC) || header->sh_type == SHT_NOTE ||
           header->sh_type == SHT_DYNSYM || header->sh_type == SHT_STRTAB ||
           header->sh_type == SHT_GNU_versym || strcmp(name, ".eh_frame_hdr") == 0;
}

static void make_plan(struct plan *plan, Elf *elf, bool with_dwarf)
{
    GElf_Ehdr file;
    size_t sections;
    if (!gelf_getehdr(elf, &file) || elf_getshdrnum(elf, &sections) != 0)
        return;
    add_part(plan, 0, ELF_HEAD_BYTES);
    add_part(plan, file.e_phoff, (uint64_t)file.e_phnum * file.e_phentsize);
    add_part(plan, file.e_shoff, sections * file.e_shentsize);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name = elf_section_name(elf, section, &header);
        if (strstr(name, "debug_") && !(with_dwarf && elf_is_used_dwarf(name)))
            VEC_PUSH(&plan->emptied, file.e_shoff + elf_ndxscn(section) * file.e_shentsize +
                                         offsetof(GElf_Shdr, sh_type));
        else if (is_needed(name, &header))
            add_part(plan, header.sh_offset, header.sh_size);
    }
    /* Each part wastes some of a page at its ends, unless its neighbour fills that. */
    plan->bytes += 3ul * getpagesize();
}

static bool carry_out(const struct plan *plan, int from, int to)
{
    /* Going past this limit would raise a signal. */
    struct rlimit limit;
    bool done = getrlimit(RLIMIT_FSIZE, &limit) == 0 && plan->file_bytes <= limit.rlim_cur &&
                ftruncate(to, (off_t)plan->file_bytes) == 0;
    VEC_EACH (part, &plan->parts)
        done =
            done && lseek(to, (off_t)part->offset, SEEK_SET) >= 0 &&
            sendfile(to, from, &(off_t){(off_t)part->offset}, part->bytes) == (ssize_t)part->bytes;
    const GElf_Word empty = SHT_NOBITS;
    VEC_EACH (offset, &plan->emptied)
        done = done && *offset <= plan->file_bytes - sizeof empty &&
               pwrite(to, &empty, sizeof empty, (off_t)*offset) == sizeof empty;
    return done;
}

struct elf_copy elf_copy_make(const char *source, const char *path, bool with_dwarf,
                              uint64_t most_bytes)
{
    struct elf_file file;
    Elf *elf = elf_file_open(&file, source) == SYMBOL_OK ? elf_file_begin(&file) : NULL;
    struct plan plan = {.file_bytes = file.identity.st_size};
    if (elf)
        make_plan(&plan, elf, with_dwarf);
    int fd = plan.parts.count && plan.bytes <= most_bytes
                 ? memfd_create(strlen(path) <= MAX_MEMFD_NAME ? path : "module", MFD_CLOEXEC)
                 : -1;
    if (fd >= 0 && !(carry_out(&plan, file.fd, fd) && elf_file_finish(&file, elf))) {
        close(fd);
        fd = -1;
    }
    elf_end(elf);
    elf_file_close(&file);
    VEC_FREE(&plan.parts);
    VEC_FREE(&plan.emptied);
    return (struct elf_copy){fd, fd < 0 ? 0 : plan.bytes};
}
