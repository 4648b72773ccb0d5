#include "symbolize/variants.h"

#include <string.h>

enum { MAX_RESOLVER_BYTES = 1024, LEA_BYTES = 7 };

static const Elf_Data *read_code(Elf *elf, const GElf_Sym *symbol)
{
    GElf_Shdr section;
    if (!gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section) ||
        section.sh_type != SHT_PROGBITS || symbol->st_size > MAX_RESOLVER_BYTES)
        return NULL;
    uint64_t offset = section.sh_offset + symbol->st_value - section.sh_addr;
    return elf_getdata_rawchunk(elf, (int64_t)offset, symbol->st_size, ELF_T_BYTE);
}

/* lea DISPLACEMENT(%rip), REGISTER */
static bool loads_address(const unsigned char *code)
{
    return (code[0] & 0xfb) == 0x48 && code[1] == 0x8d && (code[2] & 0xc7) == 0x05;
}

/* A resolver returns one of the functions whose addresses it loads. */
static void add_loaded(const Elf_Data *code, uint64_t address, const function_starts *starts,
                       uint32_t index, range_list *variants)
{
    const unsigned char *bytes = code->d_buf;
    for (size_t end = LEA_BYTES; bytes && end <= code->d_size; end++) {
        if (!loads_address(bytes + end - LEA_BYTES))
            continue;
        int32_t displacement;
        memcpy(&displacement, bytes + end - sizeof displacement, sizeof displacement);
        uint64_t start = address + end + (uint64_t)(int64_t)displacement;
        ranges_add(variants, start, sizeless_end_of(starts, start), index);
    }
}

void variants_find(Elf *elf, Elf_Data *symbols, const function_starts *starts, range_list *variants)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header) || header.e_machine != EM_X86_64)
        return;
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(symbols, i, &symbol); i++) {
        const Elf_Data *code =
            GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC ? read_code(elf, &symbol) : NULL;
        if (code)
            add_loaded(code, symbol.st_value, starts, i, variants);
    }
}
