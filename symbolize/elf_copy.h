/* Copies of ELF files, in memory, with holes in place of their code and data. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct elf_copy {
    int fd; /* -1 if there is none */
    uint64_t bytes;
};

/* Copies what the symbolizer reads, with or without the debug data, unless that would take more
 * than `most_bytes`. The copy is named after `path`, so that debug files beside that are found. */
struct elf_copy elf_copy_make(const char *source, const char *path, bool with_dwarf,
                              uint64_t most_bytes);
