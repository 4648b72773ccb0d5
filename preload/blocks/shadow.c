#include "preload/blocks/shadow.h"

COLD shadow_word *shadow_create(uintptr_t address)
{
    struct shadow_region *regions = private_get(&tracer.shadow, SHADOW_REGIONS * sizeof *regions);
    struct shadow_region *region = regions ? shadow_region_in(regions, address) : NULL;
    uintptr_t unused = 0;
    if (!region || LOAD(&region->number) ||
        !private_get(&region->words, SHADOW_REGION_WORDS * sizeof(shadow_word)))
        return NULL;
    atomic_compare_exchange_strong(&region->number, &unused, (address >> SHADOW_REGION_BITS) + 1);
    return shadow_find(address);
}
