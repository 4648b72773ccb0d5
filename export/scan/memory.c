#include "export/scan/memory.h"

#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "export/proc/files.h"
#include "export/proc/maps.h"
#include "export/proc/optional_call.h"
#include "export/recording/mapped.h"
#include "symbolize/base/memory.h"

#define PAGE_IS_HELD (3ull << 62) /* bits of pagemap: present or swapped */
#define PAGE_IS_SHARED (1ull << 61)

enum { PAGEMAP_WORDS = 4096 };

/* A module's variables are in its writable mappings, and in an anonymous one right after them. */
static struct region region_of(const struct memory *memory, const struct proc_mapping *mapping)
{
    const char *name = mapping->name;
    struct region region = {.start = mapping->start,
                            .end = mapping->end,
                            .inode = mapping->inode,
                            .rss_bytes = mapping->rss_bytes,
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
        region.wanted_bytes = region.kind == REGION_OURS ? 0 : wanted_bytes(&mapping);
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
        free(region->before);
        free(region->first_node);
    }
    VEC_FREE(&memory->regions);
    if (memory->copy)
        munmap(memory->copy, memory->copy_bytes);
    if (memory->fd >= 0)
        close(memory->fd);
}

uint64_t memory_bytes_to_read(const struct memory *memory)
{
    uint64_t bytes = 0;
    VEC_EACH (region, &memory->regions)
        if (region->wanted_bytes)
            bytes += region->wanted_bytes +
                     ((region->end - region->start) >> memory->page_bits) * sizeof(uint64_t);
    return bytes;
}

/* Returns the new count of pages in the copy. */
static uint64_t choose_pages(const struct memory *memory, struct region *region, int pagemap,
                             uint64_t count)
{
    uint64_t pages = (region->end - region->start) >> memory->page_bits, words[PAGEMAP_WORDS];
    region->before = xmalloc((pages + 1) * sizeof *region->before);
    for (uint64_t done = 0, step; done < pages; done += step) {
        step = pages - done < PAGEMAP_WORDS ? pages - done : PAGEMAP_WORDS;
        off_t at = (off_t)(((region->start >> memory->page_bits) + done) * sizeof *words);
        bool known =
            pread(pagemap, words, step * sizeof *words, at) == (ssize_t)(step * sizeof *words);
        for (uint64_t i = 0; i < step; i++) {
            region->before[done + i] = count;
            count += !known || ((words[i] & PAGE_IS_HELD) &&
                                (region->is_shared || !(words[i] & PAGE_IS_SHARED)));
        }
    }
    region->before[pages] = count;
    return count;
}

/* A page that has gone since it was chosen stays zero. */
static void copy_region(const struct memory *memory, const struct region *region)
{
    struct range left = {region->start, region->end};
    uint64_t *words;
    for (size_t bytes; (bytes = memory_next_words(memory, region, &left, &words) * sizeof *words);)
        for (size_t done = 0; done < bytes;) {
            ssize_t got = pread(memory->fd, (char *)words + done, bytes - done,
                                (off_t)(left.start - bytes + done));
            done += got > 0 ? (size_t)got : 1u << memory->page_bits;
        }
}

bool memory_copy(struct memory *memory)
{
    uint64_t pages = 0;
    int pagemap = proc_open(memory->thread, "pagemap");
    VEC_EACH (region, &memory->regions)
        if (region->wanted_bytes)
            pages = choose_pages(memory, region, pagemap, pages);
    close(pagemap);
    memory->copy_bytes = (pages + 1) << memory->page_bits;
    void *copy = pages < UINT32_MAX ? mmap(NULL, memory->copy_bytes, PROT_READ | PROT_WRITE,
                                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                                    : MAP_FAILED;
    if (copy == MAP_FAILED)
        return false;
    memory->copy = copy;
    OPTIONAL_CALL(madvise, (long)copy, (long)memory->copy_bytes, MADV_HUGEPAGE);
    VEC_EACH (region, &memory->regions)
        copy_region(memory, region);
    return true;
}

bool memory_fetch(const struct memory *memory, uint64_t address, void *to, size_t bytes)
{
    return address && pread(memory->fd, to, bytes, (off_t)address) == (ssize_t)bytes;
}

struct region *memory_region_at(const struct memory *memory, uint64_t address)
{
    size_t low = 0, high = memory->regions.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (memory->regions.items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    struct region *region = low < memory->regions.count ? &memory->regions.items[low] : NULL;
    return region && region->start <= address ? region : NULL;
}

uint64_t *memory_at(const struct memory *memory, uint64_t address)
{
    const struct region *region = memory_region_at(memory, address);
    return region ? memory_in_region(memory, region, address) : NULL;
}

static uint64_t bytes_before(const struct memory *memory, const struct region *region,
                             uint64_t address)
{
    uint64_t offset = address - region->start, page = offset >> memory->page_bits;
    uint64_t in_page = offset - (page << memory->page_bits);
    bool held = in_page && region->before[page] != region->before[page + 1];
    return ((uint64_t)region->before[page] << memory->page_bits) + (held ? in_page : 0);
}

uint64_t memory_bytes_held(const struct memory *memory, const struct region *region,
                           struct range range)
{
    range.start = range.start > region->start ? range.start : region->start;
    range.end = range.end < region->end ? range.end : region->end;
    return region->before && range.start < range.end
               ? bytes_before(memory, region, range.end) - bytes_before(memory, region, range.start)
               : 0;
}

size_t memory_next_words(const struct memory *memory, const struct region *region,
                         struct range *range, uint64_t **words)
{
    uint64_t page_bytes = 1ull << memory->page_bits, start = range->start & -sizeof **words;
    uint64_t end = (range->end < region->end ? range->end : region->end) & -sizeof **words;
    if (!region->before)
        return 0;
    while (start < end && !(*words = memory_in_region(memory, region, start)))
        start = (start & -page_bytes) + page_bytes;
    uint64_t stop = (start & -page_bytes) + page_bytes;
    while (stop < end && memory_in_region(memory, region, stop))
        stop += page_bytes;
    range->start = stop < end ? stop : end;
    return start < end ? (range->start - start) / sizeof **words : 0;
}
