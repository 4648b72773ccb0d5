#include "export/scan/memory/tables.h"

#include "symbolize/base/memory.h"
#include <signal.h>

static uint64_t follow(const struct memory *memory, const void *pointer)
{
    return memory_word(memory, (uintptr_t)pointer);
}

/* Returns NULL unless all of it lies in one of our regions, which bounds a torn count. */
static void *fetch_array(const struct memory *memory, uint64_t address, size_t count, size_t size)
{
    const struct region *region = memory_region_at(memory, address);
    if (!region || region->kind != REGION_OURS || count > (region->end - address) / size)
        return NULL;
    void *items = xmalloc(count * size);
    if (memory_fetch(memory, address, items, count * size))
        return items;
    free(items);
    return NULL;
}

bool tables_open(const struct memory *memory, uint64_t guide_address, struct scan_guide *guide)
{
    if (!memory_fetch(memory, guide_address, guide, sizeof *guide) ||
        guide->version != PRIVATE_TABLES_VERSION)
        return false;
    const struct region *region = memory_region_at(memory, (uintptr_t)guide->blocks);
    return region && region->kind == REGION_OURS;
}

static int by_address(const void *left, const void *right)
{
    return COMPARE(((const struct tracked *)left)->address,
                   ((const struct tracked *)right)->address);
}

static tracked_list read_shards(const struct memory *memory, const struct scan_guide *guide)
{
    tracked_list list = {0};
    struct block_shard shards[BLOCK_SHARDS];
    if (!memory_fetch(memory, follow(memory, guide->blocks), shards, sizeof shards))
        return list;
    for (const struct block_shard *shard = shards; shard < shards + BLOCK_SHARDS; shard++) {
        struct block_entry *entries =
            fetch_array(memory, (uintptr_t)shard->entries, shard->mask + 1, sizeof *entries);
        for (size_t i = 0; entries && i <= shard->mask; i++)
            if (entries[i].address)
                VEC_PUSH(&list, (struct tracked){.address = entries[i].address,
                                                 .block = block_of_entry(&entries[i])});
        free(entries);
    }
    VEC_SORT(&list, by_address);
    return list;
}

/* The blocks of the shadow come in order, and those of the shards are merged in. */
struct merger {
    tracked_list all, others;
    size_t others_done;
};

static void add_others_before(struct merger *merger, uint64_t address)
{
    for (; merger->others_done < merger->others.count &&
           merger->others.items[merger->others_done].address < address;
         merger->others_done++)
        VEC_PUSH(&merger->all, merger->others.items[merger->others_done]);
}

static void read_shadow(const struct memory *memory, const struct shadow_region *region,
                        struct merger *merger)
{
    uint64_t *words =
        fetch_array(memory, (uintptr_t)region->words, SHADOW_REGION_WORDS, sizeof *words);
    uint64_t start = (region->number - 1) << SHADOW_REGION_BITS;
    for (uint64_t i = 0; words && i < SHADOW_REGION_WORDS; i++) {
        if (!words[i])
            continue;
        uint64_t address =
            start + (i << SHADOW_GRANULE_BITS) + words[i] % (1 << SHADOW_GRANULE_BITS);
        add_others_before(merger, address);
        VEC_PUSH(&merger->all,
                 (struct tracked){.address = address, .block = block_of_shadow_word(words[i])});
    }
    free(words);
}

static int by_number(const void *left, const void *right)
{
    uintptr_t a = ((const struct shadow_region *)left)->number;
    uintptr_t b = ((const struct shadow_region *)right)->number;
    return COMPARE(a, b);
}

tracked_list tables_blocks(const struct memory *memory, const struct scan_guide *guide)
{
    struct merger merger = {.others = read_shards(memory, guide)};
    VEC(struct shadow_region) regions = {0};
    regions.items =
        fetch_array(memory, follow(memory, guide->shadow), SHADOW_REGIONS, sizeof *regions.items);
    if (!regions.items)
        return merger.others;
    regions.count = SHADOW_REGIONS;
    VEC_KEEP_IF(region, &regions, region->number);
    VEC_SORT(&regions, by_number);
    VEC_EACH (region, &regions)
        read_shadow(memory, region, &merger);
    add_others_before(&merger, UINT64_MAX);
    VEC_FREE(&regions);
    VEC_FREE(&merger.others);
    return merger.all;
}

mapping_list tables_mappings(const struct memory *memory, const struct scan_guide *guide)
{
    struct mappings table;
    if (!memory_fetch(memory, follow(memory, guide->mappings), &table, sizeof table))
        return (mapping_list){0};
    struct mapping_shelf *shelves =
        fetch_array(memory, (uintptr_t)table.shelves, table.count, sizeof *shelves);
    mapping_list all = {0};
    for (size_t i = 0; shelves && i < table.count; i++) {
        struct mapping_page page;
        if (memory_fetch(memory, (uintptr_t)shelves[i].page, &page, sizeof page))
            for (size_t j = 0; j < page.count && j < MAPPING_PAGE_ITEMS; j++)
                VEC_PUSH(&all, page.items[j]);
    }
    free(shelves);
    return all;
}

range_list tables_programs_wiped(const struct memory *memory, const struct scan_guide *guide)
{
    range_list ours = {0}, others = {0};
    struct own_mapping listed[OWN_MAPPINGS];
    if (!memory_fetch(memory, (uintptr_t)guide->own_mappings, listed, sizeof listed) ||
        listed[OWN_MAPPINGS - 1].start)
        return others; /* we may have more than are listed */
    uint64_t page_bytes = 1ull << memory->page_bits;
    for (const struct own_mapping *own = listed; own < listed + OWN_MAPPINGS; own++)
        if (own->start)
            VEC_PUSH(&ours, (struct range){own->start, (own->end + page_bytes - 1) & -page_bytes});
    ranges_merge(&ours);
    VEC_EACH (region, &memory->regions) {
        struct range left = {region->start, region->end}, gap;
        if (region->kind == REGION_OURS && region->pages &&
            !range_has(left, (uintptr_t)guide->blocks))
            while (ranges_next_gap(&ours, &left, &gap))
                VEC_PUSH(&others, gap);
    }
    VEC_FREE(&ours);
    return others;
}

static struct range read_stack(const struct memory *memory, uint64_t address)
{
    stack_t stack;
    return memory_fetch(memory, address, &stack, sizeof stack)
               ? (struct range){(uintptr_t)stack.ss_sp, (uintptr_t)stack.ss_sp + stack.ss_size}
               : (struct range){0};
}

thread_words_list tables_threads(const struct memory *memory, const struct scan_guide *guide)
{
    enum { MOST_THREADS = 1 << 22 }; /* so that a scribbled list ends */
    thread_words_list threads = {0};
    struct thread_locals locals = {0};
    memory_fetch(memory, (uintptr_t)guide->allocators_locals, &locals, sizeof locals);
    for (uint64_t thread = memory_word(memory, follow(memory, guide->threads));
         thread && threads.count < MOST_THREADS;
         thread = memory_word(memory, thread + guide->next_thread)) {
        struct thread_words words = {
            .handle = memory_word(memory, thread + guide->thread_handle),
            .argument = memory_word(memory, thread + guide->thread_argument),
            .signal_stack = memory_word(memory, thread + guide->thread_signal_stack),
            .stopped_at = memory_word(memory, thread + guide->thread_stopped_at),
            .own_stack = read_stack(memory, thread + guide->thread_own_stack)};
        uint64_t start = words.handle + locals.offset;
        if (words.handle && locals.bytes &&
            memory_fetch(memory, thread + guide->thread_tid, &words.tid, sizeof words.tid))
            words.allocators_locals = (struct range){start, start + locals.bytes};
        VEC_PUSH(&threads, words);
    }
    return threads;
}

ref tables_opener(const struct memory *memory, const struct scan_guide *guide, int fd)
{
    uint64_t table = follow(memory, guide->descriptors), number = fd / DESCRIPTOR_PAGE_ENTRIES;
    if (!table || fd < 0 || number >= DESCRIPTOR_PAGES)
        return 0;
    uint64_t pages = table + offsetof(struct descriptors, pages);
    uint64_t page = number ? follow(memory, (const void *)(pages + number * sizeof(void *)))
                           : table + offsetof(struct descriptors, first_page);
    uint64_t entry = page + fd % DESCRIPTOR_PAGE_ENTRIES * sizeof(struct descriptor);
    return page ? descriptor_row(follow(memory, (const void *)entry)) : 0;
}
