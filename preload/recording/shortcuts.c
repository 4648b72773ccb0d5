#include "preload/recording/shortcuts.h"

enum {
    ENTRIES = 1 << 14,
    PROBES = 8,
    SEARCHES = 4096,
};

static ALWAYS_WRITTEN _Atomic int32_t searches_left;

void shortcuts_start_process(void)
{
    STORE(&searches_left, SEARCHES);
}

/* A race may lose a count. */
bool shortcuts_are_wanted(void)
{
    int32_t left = LOAD(&searches_left);
    if (left > 0)
        STORE(&searches_left, left - 1);
    return left > 0;
}

/* It is made only from room that is reserved already, since it must not be what fills the disk. */
static _Atomic uint64_t *find_table(void)
{
    enum { BYTES = ENTRIES * sizeof(uint64_t) };
    struct recording_header *header = recording.header;
    return header->shortcuts ||
                   header->used_bytes + BYTES + ESSENTIAL_BYTES < header->reserved_bytes
               ? recording_get(&header->shortcuts, BYTES)
               : NULL;
}

/* Returns the key's entry, or the free one where it belongs, or NULL. An entry has its key's
 * upper bits above its number. */
static _Atomic uint64_t *place_of(uint64_t key)
{
    _Atomic uint64_t *table = find_table();
    for (unsigned i = 0; table && i < PROBES; i++) {
        _Atomic uint64_t *place = &table[(key ^ i) % ENTRIES];
        uint64_t entry = LOAD(place);
        if (!entry || !((entry ^ key) >> SHORTCUT_BITS))
            return place;
    }
    return NULL;
}

uint32_t shortcuts_find(uint64_t key)
{
    _Atomic uint64_t *place = place_of(key);
    uint64_t entry = place ? *place : 0;
    return (entry ^ key) >> SHORTCUT_BITS ? 0 : entry % (1 << SHORTCUT_BITS);
}

void shortcuts_add(uint64_t key, uint32_t number)
{
    _Atomic uint64_t *place =
        number > REF_OTHER && number < 1 << SHORTCUT_BITS ? place_of(key) : NULL;
    uint64_t none = 0;
    if (place)
        atomic_compare_exchange_strong(place, &none,
                                       key >> SHORTCUT_BITS << SHORTCUT_BITS | number);
}
