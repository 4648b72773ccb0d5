#include "export/scan/memory/memory.h"

#include <elf.h>
#include <unistd.h>

#include "export/proc/clock.h"
#include "export/proc/files.h"
#include "export/proc/maps.h"
#include "export/recording/mapped.h"
#include "symbolize/base/memory.h"

#define PAGE_IS_HELD (3ull << 62) /* bits of pagemap: present or swapped */
#define PAGE_IS_SHARED (1ull << 61)
#define PAGE_IS_EXCLUSIVE (1ull << 56)

enum { PAGEMAP_WORDS = 4096 };

/* A module's variables are in its writable mappings, and in an anonymous one right after them. */
static struct region region_of(const struct memory *memory, const struct proc_mapping *mapping)
{
    const char *name = mapping->name;
    struct region region = {.start = mapping->start,
                            .end = mapping->end,
                            .inode = mapping->inode,
                            .rss_bytes = mapping->rss_bytes,
                            .is_writable = mapping->is_writable,
                            .is_executable = mapping->is_executable,
                            .is_shared = mapping->is_shared};
    const struct region *last = memory->regions.count ? VEC_LAST(&memory->regions) : NULL;
    region.is_anonymous = *name != '/';
    if (mapped_end_of_name(mapping->name) || mapping->is_wiped_on_fork) {
        region.kind = REGION_OURS;
    } else if (strcmp(name, "[heap]") == 0 || strcmp(name, "[stack]") == 0) {
        region.kind = name[1] == 'h' ? REGION_BRK : REGION_STACK;
    } else if (*name == '/' && !region.is_shared) {
        bool goes_on = mapping->offset && last && last->module && strcmp(last->module, name) == 0;
        region.module = xstrdup(name);
        region.module_start = goes_on ? last->module_start : region.start - mapping->offset;
        region.kind = mapping->is_writable && goes_on ? REGION_VARIABLES : REGION_OTHER;
    } else if (!*name && last && last->kind == REGION_VARIABLES && !last->is_anonymous &&
               last->end == region.start) {
        region.module = xstrdup(last->module);
        region.inode = last->inode;
        region.module_start = last->module_start;
        region.kind = REGION_VARIABLES;
    }
    return region;
}

static uint64_t wanted_bytes(const struct proc_mapping *mapping)
{
    if (mapping->is_device || (mapping->is_shared && !mapping->is_writable))
        return 0;
    return (mapping->is_shared ? mapping->rss_bytes : mapping->anonymous_bytes) +
           mapping->swapped_bytes + mapping->hugetlb_bytes;
}

static void list_regions(struct memory *memory, pid_t pid)
{
    struct proc_maps maps;
    proc_maps_open(&maps, pid, MAPS_WITH_USAGE);
    memory->thread = maps.thread;
    for (struct proc_mapping mapping; proc_maps_next(&maps, &mapping);) {
        struct region region = region_of(memory, &mapping);
        region.wanted_bytes = mapped_end_of_name(mapping.name) ? 0 : wanted_bytes(&mapping);
        memory->maps_recording |= mapped_end_of_name(mapping.name) != NULL;
        VEC_PUSH(&memory->regions, region);
    }
    proc_maps_close(&maps);
    /* A running process may change its mappings between two reads of the list. */
    uint64_t end = 0;
    VEC_EACH (region, &memory->regions) {
        if (region->start < end)
            region->start = end;
        end = region->end = region->end < region->start ? region->start : region->end;
    }
}

/* The process's own copy of the header, since the path may lead to another file, or to none. */
static void read_module_headers(struct memory *memory)
{
    Elf64_Ehdr header;
    VEC_EACH (region, &memory->regions)
        region->is_fixed = region->kind == REGION_VARIABLES &&
                           memory_fetch(memory, region->module_start, &header, sizeof header) &&
                           header.e_type == ET_EXEC;
}

bool memory_open(struct memory *memory, pid_t pid)
{
    *memory = (struct memory){.page_bits = __builtin_ctz(getpagesize())};
    list_regions(memory, pid);
    memory->fd = proc_open(memory->thread, "mem");
    read_module_headers(memory);
    return memory->fd >= 0 && memory->maps_recording;
}

void memory_close(struct memory *memory)
{
    VEC_EACH (region, &memory->regions) {
        free(region->module);
        free(region->pages);
    }
    VEC_FREE(&memory->regions);
    VEC_FREE(&memory->blanks);
    if (memory->fd >= 0)
        close(memory->fd);
}

uint64_t memory_bytes_to_read(const struct memory *memory)
{
    uint64_t bytes = 0;
    VEC_EACH (region, &memory->regions)
        if (region->wanted_bytes && region->kind != REGION_OURS)
            bytes += region->wanted_bytes +
                     ((region->end - region->start) >> memory->page_bits) * sizeof(uint64_t);
    return bytes;
}

static void find_pages(const struct memory *memory, struct region *region, int pagemap)
{
    uint64_t pages = (region->end - region->start) >> memory->page_bits, words[PAGEMAP_WORDS];
    uint32_t count = 0;
    region->pages = xmalloc((pages + 1) * sizeof *region->pages);
    for (uint64_t done = 0, step; done < pages; done += step) {
        step = pages - done < PAGEMAP_WORDS ? pages - done : PAGEMAP_WORDS;
        off_t at = (off_t)(((region->start >> memory->page_bits) + done) * sizeof *words);
        bool known =
            pread(pagemap, words, step * sizeof *words, at) == (ssize_t)(step * sizeof *words);
        for (uint64_t i = 0; i < step; i++) {
            region->pages[done + i] = (struct page){count, known && (words[i] & PAGE_IS_EXCLUSIVE)};
            count += !known || ((words[i] & PAGE_IS_HELD) &&
                                (region->is_shared || !(words[i] & PAGE_IS_SHARED)));
        }
    }
    region->pages[pages] = (struct page){count, false};
}

void memory_find_pages(struct memory *memory)
{
    int pagemap = proc_open(memory->thread, "pagemap");
    VEC_EACH (region, &memory->regions)
        if (region->wanted_bytes)
            find_pages(memory, region, pagemap);
    close(pagemap);
}

bool memory_is_late(struct memory *memory)
{
    return memory->is_late |=
           memory->deadline_ns && clock_ns(CLOCK_THREAD_CPUTIME_ID) > memory->deadline_ns;
}

bool memory_fetch(const struct memory *memory, uint64_t address, void *to, size_t bytes)
{
    return address && pread(memory->fd, to, bytes, (off_t)address) == (ssize_t)bytes;
}

uint64_t memory_word(const struct memory *memory, uint64_t address)
{
    uint64_t word;
    return memory_fetch(memory, address & -sizeof word, &word, sizeof word) ? word : 0;
}

struct region *memory_region_from(const struct memory *memory, uint64_t address)
{
    size_t low = 0, high = memory->regions.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (memory->regions.items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < memory->regions.count ? &memory->regions.items[low] : NULL;
}

struct region *memory_region_at(const struct memory *memory, uint64_t address)
{
    struct region *region = memory_region_from(memory, address);
    return region && region->start <= address ? region : NULL;
}

static uint64_t bytes_before(const struct memory *memory, const struct region *region,
                             uint64_t address)
{
    uint64_t offset = address - region->start, number = offset >> memory->page_bits;
    uint64_t in_page = offset - (number << memory->page_bits);
    const struct page *page = &region->pages[number];
    bool held = in_page && page[0].held_before != page[1].held_before;
    return ((uint64_t)page->held_before << memory->page_bits) + (held ? in_page : 0);
}

uint64_t memory_bytes_held(const struct memory *memory, struct range range)
{
    uint64_t bytes = 0;
    for (const struct region *region = memory_region_from(memory, range.start);
         region && region <= VEC_LAST(&memory->regions) && region->start < range.end; region++) {
        struct range part = range_within(range, (struct range){region->start, region->end});
        if (region->pages)
            bytes +=
                bytes_before(memory, region, part.end) - bytes_before(memory, region, part.start);
    }
    return bytes;
}

uint64_t memory_bytes_touched(const struct memory *memory, struct range range)
{
    uint64_t bytes = 0;
    for (const struct region *region;
         range.start < range.end && (region = memory_region_at(memory, range.start));
         range.start = region->end) {
        struct range part = range_within(range, (struct range){region->start, region->end});
        double share = (double)region->rss_bytes / (double)(region->end - region->start);
        bytes += region->is_anonymous ? memory_bytes_held(memory, part)
                                      : (uint64_t)(share * (double)(part.end - part.start));
    }
    return bytes;
}
