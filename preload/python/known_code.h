/* Code objects whose freeing we will see. Until then an entry stands for its object, and a walk
 * need not read the object to tell it from an earlier one at that address. */
#pragma once

#include "preload/base/sys.h"

enum { KNOWN_CODE_BITS = 12, CODE_ALIGNMENT_BITS = 4, CODE_DEATH_BITS = 20 };

/* An entry is an address, or 0, above how many have been freed in that place. */
struct known_code {
    _Atomic uint64_t entries[1 << KNOWN_CODE_BITS];
};

static ALWAYS_INLINE _Atomic uint64_t *known_code_place(struct known_code *known, uintptr_t code)
{
    return &known->entries[code * 0x9e3779b97f4a7c15u >> (64 - KNOWN_CODE_BITS)];
}

static ALWAYS_INLINE bool known_code_is(uint64_t entry, uintptr_t code)
{
    return entry >> CODE_DEATH_BITS == code >> CODE_ALIGNMENT_BITS;
}

/* Of two that want one place, the first keeps it. */
static inline void known_code_add(struct known_code *known, uintptr_t code)
{
    _Atomic uint64_t *place = known_code_place(known, code);
    uint64_t unused = LOAD(place) % (1 << CODE_DEATH_BITS);
    uint64_t entry = code >> CODE_ALIGNMENT_BITS << CODE_DEATH_BITS | unused;
    if (known_code_is(entry, code))
        atomic_compare_exchange_strong(place, &unused, entry);
}

/* Takes any block that is being freed. */
static ALWAYS_INLINE void known_code_forget(struct known_code *known, uintptr_t block)
{
    _Atomic uint64_t *place = known_code_place(known, block);
    uint64_t entry = LOAD(place);
    if (UNLIKELY(known_code_is(entry, block)))
        STORE(place, (entry + 1) % (1 << CODE_DEATH_BITS));
}
