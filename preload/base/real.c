#include "preload/base/real.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>

enum { VERSION_HIDDEN = 0x8000, MAX_HOOKS = 512 };

/* Weak, since glibc's loader has only the first and musl's only the second. */
#pragma weak _r_debug
extern struct r_debug *_dl_debug_addr __attribute__((weak));

struct symbols {
    const ElfW(Sym) * table;
    const char *strings;
    const uint32_t *gnu_hash, *sysv_hash;
    const ElfW(Half) * versions;
    const ElfW(Verdef) * definitions;
};

bool real_came_last;

static BULKY struct {
    const ElfW(Sym) * _Atomic copy, *original;
} stand_ins[REAL_MAX_STAND_INS];

/* strcmp itself is found through this file. */
static bool same_text(const char *a, const char *b)
{
    for (; *a && *a == *b; a++)
        b++;
    return *a == *b;
}

/* The loader relocates only some entries, and none in a read-only dynamic section. An object may be
 * linked at any address, as gVisor's vDSO is, so the right reading is the one that is nearer to the
 * dynamic section. But valgrind loads a program so low that a large one's tables would be nearer if
 * they were moved twice, so an address that already lies in the object stays. */
static const void *table_at(const struct link_map *object, uintptr_t address)
{
    uintptr_t dynamic = (uintptr_t)object->l_ld, moved = address + object->l_addr;
    if (address >= object->l_addr && address <= dynamic)
        return (const void *)address;
    uintptr_t as_it_is = address < dynamic ? dynamic - address : address - dynamic;
    uintptr_t when_moved = moved < dynamic ? dynamic - moved : moved - dynamic;
    return (const void *)(when_moved < as_it_is ? moved : address);
}

void real_note_stand_in(const ElfW(Sym) * copy, const ElfW(Sym) * original)
{
    size_t i = 0;
    while (stand_ins[i].copy)
        i++;
    stand_ins[i].original = original;
    PUBLISH(&stand_ins[i].copy, copy);
}

static const ElfW(Sym) * original_of(const ElfW(Sym) * table)
{
    for (size_t i = 0; real_came_last && i < REAL_MAX_STAND_INS; i++)
        if (LOAD(&stand_ins[i].copy) == table)
            return stand_ins[i].original;
    return table;
}

static struct symbols read_symbols(const struct link_map *object)
{
    struct symbols symbols = {0};
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        uintptr_t address = entry->d_un.d_ptr;
        switch (entry->d_tag) {
        case DT_SYMTAB:
            symbols.table = original_of(table_at(object, address));
            break;
        case DT_STRTAB:
            symbols.strings = table_at(object, address);
            break;
        case DT_GNU_HASH:
            symbols.gnu_hash = table_at(object, address);
            break;
        case DT_HASH:
            symbols.sysv_hash = table_at(object, address);
            break;
        case DT_VERSYM:
            symbols.versions = table_at(object, address);
            break;
        case DT_VERDEF:
            symbols.definitions = table_at(object, address);
            break;
        default:
            break;
        }
    }
    return symbols;
}

/* Most searches end in libc, which is never unloaded. Its symbols are set before it is. */
static ALWAYS_WRITTEN const struct link_map *_Atomic glibc;
static ALWAYS_WRITTEN struct symbols glibcs_symbols;

static struct symbols symbols_of(const struct link_map *object)
{
    return object == glibc ? glibcs_symbols : read_symbols(object);
}

static bool has_version(const struct symbols *symbols, uint32_t index, const char *version)
{
    unsigned number = symbols->versions ? symbols->versions[index] : VER_NDX_GLOBAL;
    if (!version || number <= VER_NDX_GLOBAL)
        return !(number & VERSION_HIDDEN);
    for (const ElfW(Verdef) *definition = symbols->definitions; definition;) {
        const char *base = (const char *)definition;
        if (definition->vd_ndx == (number & ~VERSION_HIDDEN)) {
            const ElfW(Verdaux) *name = (const void *)(base + definition->vd_aux);
            return same_text(symbols->strings + name->vda_name, version);
        }
        definition = definition->vd_next ? (const void *)(base + definition->vd_next) : NULL;
    }
    return false;
}

static bool defines(const struct symbols *symbols, uint32_t index, const char *name,
                    const char *version)
{
    const ElfW(Sym) *symbol = &symbols->table[index];
    return symbol->st_shndx != SHN_UNDEF && same_text(symbols->strings + symbol->st_name, name) &&
           has_version(symbols, index, version);
}

static const uint32_t *buckets_of(const uint32_t *gnu_hash)
{
    return (const uint32_t *)((const ElfW(Addr) *)(gnu_hash + 4) + gnu_hash[2]);
}

static uint32_t search_gnu_hash(const struct symbols *symbols, const char *name,
                                const char *version)
{
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    uint32_t bucket_count = symbols->gnu_hash[0], first_hashed = symbols->gnu_hash[1];
    const uint32_t *buckets = buckets_of(symbols->gnu_hash), *chains = buckets + bucket_count;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        uint32_t chain = chains[index - first_hashed];
        if ((chain | 1) == (hash | 1) && defines(symbols, index, name, version))
            return index;
        if (chain & 1)
            break;
    }
    return 0;
}

static uint32_t search_all(const struct symbols *symbols, const char *name, const char *version)
{
    uint32_t count = symbols->sysv_hash ? symbols->sysv_hash[1] : 0;
    for (uint32_t index = 1; index < count; index++)
        if (defines(symbols, index, name, version))
            return index;
    return 0;
}

void *real_find_in(const struct link_map *object, const char *name, const char *version)
{
    struct symbols symbols = symbols_of(object);
    if (!symbols.table || !symbols.strings)
        return NULL;
    uint32_t index = (symbols.gnu_hash ? search_gnu_hash : search_all)(&symbols, name, version);
    if (!index)
        return NULL;
    uintptr_t address = object->l_addr + symbols.table[index].st_value;
    if (ELF64_ST_TYPE(symbols.table[index].st_info) == STT_GNU_IFUNC)
        return ((void *(*)(unsigned long))address)(getauxval(AT_HWCAP));
    return (void *)address;
}

uint32_t real_symbol_number(const struct link_map *object, const char *name)
{
    struct symbols symbols = symbols_of(object);
    return symbols.table && symbols.strings
               ? (symbols.gnu_hash ? search_gnu_hash : search_all)(&symbols, name, NULL)
               : 0;
}

size_t real_bytes_in(const struct link_map *object, const char *name)
{
    uint32_t number = real_symbol_number(object, name);
    return number ? symbols_of(object).table[number].st_size : 0;
}

/* The last symbol ends the last chain. */
size_t real_symbol_count(const struct link_map *object)
{
    struct symbols symbols = symbols_of(object);
    if (!symbols.gnu_hash)
        return symbols.sysv_hash ? symbols.sysv_hash[1] : 0;
    uint32_t bucket_count = symbols.gnu_hash[0], first_hashed = symbols.gnu_hash[1], last = 0;
    const uint32_t *buckets = buckets_of(symbols.gnu_hash), *chains = buckets + bucket_count;
    for (uint32_t i = 0; i < bucket_count; i++)
        last = buckets[i] > last ? buckets[i] : last;
    while (last && !(chains[last - first_hashed] & 1))
        last++;
    return last ? last + 1 : 0;
}

const void *real_dynamic_table(const struct link_map *object, long tag)
{
    uintptr_t address = real_dynamic_value(object, tag);
    return address ? table_at(object, address) : NULL;
}

uintptr_t real_dynamic_value(const struct link_map *object, long tag)
{
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

const struct link_map *real_first_object(void)
{
    return &_r_debug ? _r_debug.r_map : _dl_debug_addr->r_map;
}

const struct link_map *real_glibc(void)
{
    const struct link_map *object = glibc;
    if (object)
        return object;
    object = &_r_debug ? real_first_object() : NULL;
    while (object && !real_find_in(object, "gnu_get_libc_version", NULL))
        object = object->l_next;
    if (object)
        glibcs_symbols = read_symbols(object);
    glibc = object;
    return object;
}

const struct link_map *real_own_object(void)
{
    const struct link_map *object = real_first_object();
    while (object && object->l_ld != _DYNAMIC)
        object = object->l_next;
    return object;
}

static void *find_between(const struct link_map *first, const struct link_map *end,
                          const char *name, const char *version, const struct link_map **owner)
{
    for (const struct link_map *object = first; object != end; object = object->l_next) {
        /* Another copy of this library would only record everything twice. */
        void *found = object->l_ld == _DYNAMIC ? NULL : real_find_in(object, name, version);
        if (found &&
            (object == real_glibc() || !real_find_in(object, "libtrace_abi_version", NULL))) {
            if (owner)
                *owner = object;
            return found;
        }
    }
    return NULL;
}

void *real_find(const char *name, const char *version, const struct link_map **owner)
{
    if (real_came_last)
        return find_between(real_first_object()->l_next, NULL, name, version, owner);
    const struct link_map *own = real_own_object();
    void *found = own ? find_between(own->l_next, NULL, name, version, owner) : NULL;
    return found ? found : find_between(real_first_object()->l_next, own, name, version, owner);
}

void *real_find_first(const char *name, const struct link_map **owner)
{
    return find_between(real_first_object(), NULL, name, NULL, owner);
}

bool real_is_hidden(const char *name)
{
    if (real_came_last)
        return real_find_in(real_first_object(), name, NULL);
    const struct link_map *own = real_own_object();
    for (const struct link_map *object = real_first_object(); object != own;
         object = object->l_next)
        if (real_find_in(object, name, NULL))
            return true;
    return false;
}

static long not_implemented(void)
{
    errno = ENOSYS;
    return -1;
}

/* By the numbers of our own symbols: the next definition, where that is libc's. */
static BULKY void *found_ahead[MAX_HOOKS];
static const struct link_map *own_once_found;

void real_find_ahead(void)
{
    const struct link_map *own = real_own_object(), *owner;
    if (!own || own_once_found)
        return;
    struct symbols symbols = symbols_of(own);
    size_t count = symbols.table ? real_symbol_count(own) : 0;
    for (size_t i = 1; i < count && i < MAX_HOOKS; i++) {
        const ElfW(Sym) *symbol = &symbols.table[i];
        void *next = symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC
                         ? real_find(symbols.strings + symbol->st_name, NULL, &owner)
                         : NULL;
        found_ahead[i] = next && owner == real_glibc() ? next : NULL;
    }
    own_once_found = own;
}

static void *recall(const char *name)
{
    uint32_t number = own_once_found ? real_symbol_number(own_once_found, name) : 0;
    return number && number < MAX_HOOKS ? found_ahead[number] : NULL;
}

void *real_find_next(const char *name, const char *version)
{
    void *function = version ? NULL : recall(name);
    return function ? function : real_find(name, version, NULL);
}

COLD void *real_resolve(void *_Atomic *known, const char *name, const char *version)
{
    void *function = real_find_next(name, version);
    if (!function)
        return (void *)not_implemented;
    STORE(known, function);
    return function;
}

COLD void *real_resolve_in_libc(void *_Atomic *known, const char *name)
{
    const struct link_map *libc = real_glibc();
    void *function = recall(name);
    if (!function && libc)
        function = real_find_in(libc, name, NULL);
    if (!function) /* before glibc 2.34 it may be in libpthread */
        return real_resolve(known, name, NULL);
    STORE(known, function);
    return function;
}
