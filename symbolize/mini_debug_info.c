#include "symbolize/mini_debug_info.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "symbolize/elf_file.h"

enum { MAX_COMPRESSED_BYTES = 64 << 20 };

/* elfutils decompresses only what it reads from a descriptor. */
static Elf *decompress(const Elf_Data *data)
{
    int fd = data && data->d_buf ? memfd_create("gnu_debugdata", MFD_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    Elf *elf = NULL;
    if (write(fd, data->d_buf, data->d_size) == (ssize_t)data->d_size)
        elf = dwelf_elf_begin(fd);
    if (elf)
        elf_cntl(elf, ELF_C_FDDONE);
    close(fd);
    return elf;
}

/* Writing past this limit would raise a signal. */
static bool fits_in_a_file(uint64_t bytes)
{
    struct rlimit limit;
    return bytes <= MAX_COMPRESSED_BYTES && getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
           bytes <= limit.rlim_cur;
}

Elf *mini_debug_info_begin(Elf *outer)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(outer, section));)
        if (strcmp(elf_section_name(outer, section, &header), ".gnu_debugdata") == 0)
            return fits_in_a_file(header.sh_size) ? decompress(elf_rawdata(section, NULL)) : NULL;
    return NULL;
}
