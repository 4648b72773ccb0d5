#include "preload/blocks/blocks.h"

#include <string.h>
#include <sys/mman.h>

#include "preload/base/cache.h"
#include "preload/base/latch.h"

enum {
    FILTER_BYTES = 1 << 20,
    FIRST_ENTRIES = 128,
    /* The filter costs a mapping, which a short process can do without. */
    LOOKS_BEFORE_FILTER = 256,
    SATURATED = UINT8_MAX, /* a filter's count that never goes down again */
};

/* A shard's latch also guards its part of the filter. */
struct table {
    struct block_shard shards[BLOCK_SHARDS];
    bool is_in_filter[BLOCK_SHARDS];
    _Atomic uint32_t looks;
    _Atomic bool lacks_filter; /* for good, as a watched address could not be put in it */
};

static uintptr_t untagged(uintptr_t address)
{
    return address & ((1ull << BLOCK_ADDRESS_BITS) - 1);
}

static COLD struct table *create_table(void)
{
    tracer.first_count = SATURATED;
    return private_create(&tracer.blocks, sizeof(struct table));
}

static size_t place_in_filter(uintptr_t address)
{
    return blocks_granule(address) % FILTER_BYTES;
}

static size_t shard_of(uintptr_t address)
{
    return place_in_filter(address) / (FILTER_BYTES / BLOCK_SHARDS);
}

static void change_count(uintptr_t address, int change)
{
    uint8_t *count = (uint8_t *)LOAD(&tracer.filter) + place_in_filter(address);
    if (*count != SATURATED)
        *count += change;
}

static void count_in_filter(uintptr_t address, int change)
{
    const struct table *table = LOAD(&tracer.blocks);
    if (table->is_in_filter[shard_of(address)])
        change_count(address, change);
}

/* Each shard keeps its part up to date from the moment that it is filled. `free` begins to ask the
 * filter once all are. */
static COLD void fill_filter(struct table *table)
{
    uint8_t *filter = table->lacks_filter ? NULL : private_get(&tracer.filter, FILTER_BYTES);
    if (!filter)
        return;
    for (size_t number = 0; number < BLOCK_SHARDS; number++) {
        struct block_shard *shard = &table->shards[number];
        if (!tracer_take_latch(&shard->lock))
            return;
        if (number == 0) /* where a free looks if it has seen the new offset, but the old mask */
            filter[0] = SATURATED;
        for (size_t i = 0; !table->is_in_filter[number] && shard->entries && i <= shard->mask; i++)
            if (shard->entries[i].address)
                change_count(shard->entries[i].address, 1);
        SIGNAL_FENCE();
        table->is_in_filter[number] = true;
        latch_drop(&shard->lock);
    }
    atomic_store(&tracer.filter_offset, (uintptr_t)filter - (uintptr_t)&tracer.first_count);
    tracer.filter_mask = FILTER_BYTES - 1;
}

static struct block_shard *take_shard(uintptr_t address)
{
    struct table *table = tracer.blocks;
    if (UNLIKELY(!table) && !(table = create_table()))
        return NULL;
    /* In exact mode every block is tracked, and the filter would only cost cache misses. */
    if (UNLIKELY(!LOAD(&tracer.filter_mask)) && image.min_exact_bytes &&
        ++table->looks % LOOKS_BEFORE_FILTER == 0)
        fill_filter(table);
    struct block_shard *shard = &table->shards[shard_of(address)];
    return tracer_take_latch(&shard->lock) ? shard : NULL;
}

static size_t home_of(uintptr_t address, size_t mask)
{
    return (address * 0x9e3779b97f4a7c15u >> 32) & mask;
}

/* Returns the address's entry, or the free one where it belongs. */
static struct block_entry *probe(struct block_entry *entries, size_t mask, uintptr_t address)
{
    size_t i = home_of(address, mask);
    while (entries[i].address && entries[i].address != address)
        i = (i + 1) & mask;
    return &entries[i];
}

static COLD bool grow(struct block_shard *shard)
{
    struct block_entry *old = shard->entries;
    size_t old_count = old ? shard->mask + 1 : 0, count = old ? 2 * old_count : FIRST_ENTRIES;
    struct block_entry *entries = private_allocate_dense(count * sizeof *entries);
    if (!entries)
        return false;
    for (size_t i = 0; i < old_count; i++)
        if (old[i].address)
            *probe(entries, count - 1, old[i].address) = old[i];
    shard->entries = entries;
    SIGNAL_FENCE();
    shard->mask = count - 1;
    private_free(old, old_count * sizeof *old);
    return true;
}

static struct block take_entry(const struct block_entry *entry)
{
    if (UNLIKELY(entry->flagged))
        tracer.flagged_frees++;
    return block_of_entry(entry);
}

static bool add_to_table(uintptr_t address, struct block block, struct block *replaced)
{
    address = untagged(address);
    struct block_shard *shard = take_shard(address);
    if (!shard)
        return false;
    bool has_room = shard->count < shard->mask - shard->mask / 3 || grow(shard);
    if (has_room) {
        struct block_entry *entry = probe(shard->entries, shard->mask, address);
        if (entry->address) {
            *replaced = take_entry(entry);
        } else {
            shard->count++;
            count_in_filter(address, 1);
        }
        *entry = (struct block_entry){address,           block.samples, false,
                                      block.bytes >> 32, block.bytes,   block.row};
    }
    latch_drop(&shard->lock);
    return has_room;
}

bool blocks_add_slowly(uintptr_t address, struct block block, struct block *replaced)
{
    if (image.min_exact_bytes || !(tracer.blocks || create_table()))
        return add_to_table(address, block, replaced);
    blocks_remove_from_shadow(address, replaced);
    shadow_word *word = shadow_find(address);
    if (block.bytes <= SHADOW_MAX_BYTES && (word || (word = shadow_create(address))) &&
        shadow_claim(word, shadow_pack(address, block.bytes, block.row)))
        return true;
    return add_to_table(address, block, replaced);
}

/* Moves later entries back over the hole, so that no probe ends early. */
static void erase(struct block_shard *shard, size_t hole)
{
    struct block_entry *entries = shard->entries;
    size_t mask = shard->mask;
    for (size_t i = (hole + 1) & mask; entries[i].address; i = (i + 1) & mask)
        if (((i - home_of(entries[i].address, mask)) & mask) >= ((i - hole) & mask)) {
            entries[hole] = entries[i];
            hole = i;
        }
    entries[hole] = (struct block_entry){0};
    shard->count--;
}

static struct block_entry *entry_of(const struct block_shard *shard, uintptr_t address)
{
    struct block_entry *entry = shard->entries ? probe(shard->entries, shard->mask, address) : NULL;
    return entry && entry->address ? entry : NULL;
}

bool blocks_remove_slowly(uintptr_t address, struct block *block)
{
    address = untagged(address);
    struct block_shard *shard = take_shard(address);
    if (!shard) {
        blocks_note_unseen_free();
        return false;
    }
    struct block_entry *entry = entry_of(shard, address);
    if (entry) {
        *block = take_entry(entry);
        erase(shard, entry - shard->entries);
        count_in_filter(address, -1);
    }
    latch_drop(&shard->lock);
    return entry && block->row;
}

bool blocks_flag(uintptr_t address)
{
    shadow_word *word = shadow_find(address);
    uint64_t value = word ? LOAD(word) : 0;
    if (shadow_holds(value, address))
        return (value & SHADOW_FLAG) ||
               atomic_compare_exchange_strong(word, &value, value | SHADOW_FLAG);
    address = untagged(address);
    struct block_shard *shard = take_shard(address);
    if (!shard)
        return false;
    struct block_entry *entry = entry_of(shard, address);
    if (entry)
        entry->flagged = true;
    latch_drop(&shard->lock);
    return entry;
}

/* An entry without a row is there only for its flag. */
void blocks_flag_any(uintptr_t address)
{
    if (!blocks_flag(address) && add_to_table(address, (struct block){0}, &(struct block){0}))
        blocks_flag(address);
}

void blocks_watch(uintptr_t address)
{
    struct block_shard *shard = take_shard(untagged(address));
    if (!shard)
        return;
    uint8_t *filter = image.min_exact_bytes ? private_get(&tracer.filter, FILTER_BYTES) : NULL;
    if (filter)
        filter[place_in_filter(address)] = SATURATED;
    else
        ((struct table *)tracer.blocks)->lacks_filter = true;
    latch_drop(&shard->lock);
}

static void clear(void *start, size_t bytes)
{
    if (start && SYS(madvise, start, bytes, MADV_DONTNEED) < 0)
        memset(start, 0, bytes);
}

static void empty_shard(struct block_shard *shard)
{
    size_t bytes = shard->entries ? (shard->mask + 1) * sizeof *shard->entries : 0;
    if (bytes >= PRIVATE_LARGE_BYTES) {
        private_free(shard->entries, bytes);
        shard->entries = NULL;
        shard->mask = 0;
    } else if (shard->entries && shard->count) {
        memset(shard->entries, 0, bytes);
    }
    shard->count = 0;
}

COLD void blocks_forget_all(void)
{
    struct table *table = tracer.blocks;
    if (!table)
        return;
    tracer.filter_mask = 0;
    for (size_t number = 0; number < BLOCK_SHARDS; number++) {
        struct block_shard *shard = &table->shards[number];
        if (!tracer_take_latch(&shard->lock))
            continue;
        table->is_in_filter[number] = false;
        empty_shard(shard);
        latch_drop(&shard->lock);
    }
    clear(tracer.filter, FILTER_BYTES);
    if (tracer.filter)
        *(uint8_t *)tracer.filter = SATURATED;
    struct shadow_region *regions = tracer.shadow;
    for (size_t i = 0; regions && i < SHADOW_REGIONS; i++)
        clear(regions[i].words, SHADOW_REGION_WORDS * sizeof(shadow_word));
    tracer.flagged_frees++;
}
