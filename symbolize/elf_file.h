/* An ELF file that may be changed or deleted at any moment. It is read and never mapped, so that
 * truncating it cannot raise SIGBUS, and each batch of reads is checked afterwards. */
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "symbolize/results.h"

enum { ELF_HEAD_BYTES = 4096 }; /* a change to these reveals a rewrite */

/* A zeroed one is closed. */
struct elf_file {
    char *path;
    int fd;         /* -1 while parked */
    char *build_id; /* lower-case hex, or empty */
    char *debuglink;
    uint32_t debuglink_crc;
    bool has_symtab, has_dwarf, has_python, is_executable;
    uint64_t symbol_bytes, dwarf_bytes; /* about the memory that each takes once it is loaded */
    bool changed;                       /* set once a check has failed; nothing more is read */
    struct stat identity;
    uint32_t head_crc;
};

/* Leaves `file` closed unless it returns SYMBOL_OK. */
enum symbol_status elf_file_open(struct elf_file *file, const char *path);
void elf_file_close(struct elf_file *file);

/* Gives up the descriptor. Later reads open the path again, and need the same file there. */
void elf_file_park(struct elf_file *file);

/* Undoes that now. Returns false, and stays parked, unless the same file is still there. */
bool elf_file_reopen(struct elf_file *file);

/* Starts a batch of reads, or returns NULL. The caller ends the handle with elf_end. */
Elf *elf_file_begin(struct elf_file *file);
/* Ends the batch: what `elf` has loaded stays valid, and it reads no more. Returns false if the
 * file has changed since it was opened; what was read must then be thrown away. */
bool elf_file_finish(struct elf_file *file, Elf *elf);

/* Whether the whole file has this CRC-32. */
bool elf_file_has_crc(const struct elf_file *file, uint32_t crc);

/* Fills in the section's header and returns its name, which is empty if it has no contents. */
const char *elf_section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header);

/* Whether a section with this name is one of the debug sections that we read. */
bool elf_is_used_dwarf(const char *name);

/* Returns the bytes in lower-case hex. The caller frees it. */
char *elf_build_id_text(const unsigned char *bytes, size_t size);
