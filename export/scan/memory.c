#include "export/scan/memory.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "export/recording/mapped.h"
#include "export/scan/room.h"
#include "symbolize/base/memory.h"

#define PAGE_IS_HELD (3ull << 62) /* bits of pagemap: present or swapped */
#define PAGE_IS_SHARED (1ull << 61)

enum { PAGEMAP_WORDS = 4096, SPARED_FOR_GRAPH_PERCENT = 60 };

static int open_proc(const struct memory *memory, const char *name)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/%s", memory->thread, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* A module's variables are in its writable mappings, and in an anonymous one right after them. */
static void add_region(struct memory *memory, char *line)
{
    char *rest;
    struct region region = {.start = strtoull(line, &rest, 16)};
    region.end = strtoull(rest + 1, &rest, 16);
    bool writable = rest[2] == 'w';
    region.is_executable = rest[3] == 'x';
    region.is_shared = rest[4] == 's';
    uint64_t offset = strtoull(rest + 5, &rest, 16);
    region.inode = strtoull(rest + 1 + strcspn(rest + 1, " "), NULL, 10);
    char *name = rest + strcspn(rest, "/[");
    name[strcspn(name, "\n")] = '\0';
    const struct region *last = memory->regions.count ? VEC_LAST(&memory->regions) : NULL;
    region.is_anonymous = *name != '/';
    if (mapped_end_of_name(name)) {
        memory->maps_recording = true;
        region.kind = REGION_OURS;
    } else if (strcmp(name, "[heap]") == 0 || strcmp(name, "[stack]") == 0) {
        region.kind = name[1] == 'h' ? REGION_BRK : REGION_STACK;
    } else if (*name == '/' && !region.is_shared) {
        bool goes_on = offset && last && last->module && strcmp(last->module, name) == 0;
        region.module = xstrdup(name);
        region.module_start = goes_on ? last->module_start : region.start - offset;
        region.kind = writable && goes_on ? REGION_VARIABLES : REGION_OTHER;
    } else if (!*name && last && last->kind == REGION_VARIABLES && !last->is_anonymous &&
               last->end == region.start) {
        region.module = xstrdup(last->module);
        region.inode = last->inode;
        region.module_start = last->module_start;
        region.kind = REGION_VARIABLES;
    }
    VEC_PUSH(&memory->regions, region);
}

static void take_line(struct memory *memory, char *line)
{
    size_t label = strcspn(line, ":- ");
    if (line[label] == '-') {
        add_region(memory, line);
        return;
    }
    if (!memory->regions.count || line[label] != ':')
        return;
    struct region *region = VEC_LAST(&memory->regions);
    const char *value = line + label + 1;
    line[label] = '\0';
    if (strcmp(line, "Rss") == 0)
        region->rss_bytes = strtoull(value, NULL, 10) << 10;
    if (strcmp(line, region->is_shared ? "Rss" : "Anonymous") == 0 || strcmp(line, "Swap") == 0 ||
        strstr(line, "_Hugetlb"))
        region->wanted_bytes += strtoull(value, NULL, 10) << 10;
    if (strcmp(line, "VmFlags") != 0)
        return;
    if (strstr(value, " wf")) /* wiped on fork */
        region->kind = REGION_OURS;
    if (region->kind == REGION_OURS || strstr(value, " io") || strstr(value, " pf") ||
        (region->is_shared && !strstr(value, " wr")))
        region->wanted_bytes = 0;
}

static void list_regions(struct memory *memory)
{
    int fd = open_proc(memory, "smaps");
    FILE *smaps = fd < 0 ? NULL : fdopen(fd, "r");
    char *line = NULL;
    for (size_t capacity = 0; smaps && getline(&line, &capacity, smaps) > 0;)
        take_line(memory, line);
    free(line);
    if (smaps)
        fclose(smaps);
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
    *memory = (struct memory){.thread = pid, .page_bits = __builtin_ctz(getpagesize())};
    list_regions(memory);
    if (!memory->regions.count) {
        memory->thread = mapped_other_thread(pid);
        list_regions(memory);
    }
    memory->fd = open_proc(memory, "mem");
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
    uint64_t needed = memory_bytes_to_read(memory), pages = 0;
    int pagemap = open_proc(memory, "pagemap");
    if (!room_is_free(needed + needed / 100 * SPARED_FOR_GRAPH_PERCENT)) {
        close(pagemap);
        return false;
    }
    VEC_EACH (region, &memory->regions)
        if (region->wanted_bytes)
            pages = choose_pages(memory, region, pagemap, pages);
    close(pagemap);
    memory->copy_bytes = (pages + 1) << memory->page_bits;
    void *copy =
        pages < UINT32_MAX && (memory->copy_bytes <= needed || room_is_free(memory->copy_bytes))
            ? mmap(NULL, memory->copy_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
                   -1, 0)
            : MAP_FAILED;
    if (copy == MAP_FAILED)
        return false;
    memory->copy = copy;
    madvise(copy, memory->copy_bytes, MADV_HUGEPAGE);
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
