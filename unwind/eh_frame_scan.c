/* Section headers are not loaded, so .eh_frame is recognized by its records. It comes at or near
 * the end of a read-only segment. An index then spares each look-up most of the records. */
#include "unwind/eh_frame_scan.h"

#include <stdatomic.h>
#include <string.h>

enum {
    ALIGNMENT = 4,
    LARGEST_TAIL_BYTES = 16 << 20, /* between the section and its segment's end */
    LARGEST_RECORD_BYTES = 256 << 10,
    INDEXES = 8,
    PARTS = 512,
    BEING_WRITTEN = 1, /* no module's key */
};

/* For each equal part of a module's code, the run of records that has all of its entries. */
struct index {
    _Atomic uint64_t key;
    _Atomic uintptr_t start, end; /* of the section; equal if there is none */
    struct {
        _Atomic uint32_t first, end; /* from the section's start; `end` is 0 for no entries */
    } parts[PARTS];
};

static _Alignas(64) struct index indexes[INDEXES]; /* so sorted away from small variables */
static _Atomic unsigned next_index;
static _Atomic uint64_t generation;

void eh_frame_scan_forget(void)
{
    generation++;
}

static uint32_t word_at(uintptr_t address)
{
    uint32_t word;
    /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): callers keep within the tables. */
    memcpy(&word, (const void *)address, sizeof word);
    return word;
}

/* Returns the address after the record, or 0 if its length is no record's. */
static uintptr_t record_end(const struct eh_frame_tables *tables, uintptr_t record)
{
    if (record < tables->start || record >= tables->end ||
        tables->end - record < 2 * sizeof(uint32_t))
        return 0;
    uintptr_t length = word_at(record), end = record + sizeof(uint32_t) + length;
    return length > sizeof(uint32_t) && length < LARGEST_RECORD_BYTES && end <= tables->end ? end
                                                                                            : 0;
}

static bool is_cie(const struct eh_frame_tables *tables, uintptr_t record)
{
    enum { VERSION_AT = 8, AUGMENTATION_AT };
    const uint8_t *bytes = (const uint8_t *)record;
    return record_end(tables, record) > record + AUGMENTATION_AT &&
           word_at(record + sizeof(uint32_t)) == 0 && bytes[AUGMENTATION_AT] == 'z' &&
           (bytes[VERSION_AT] == 1 || bytes[VERSION_AT] == 3);
}

static bool is_fde(const struct eh_frame_tables *tables, uintptr_t record)
{
    uintptr_t pointer = record + sizeof(uint32_t);
    return record_end(tables, record) && word_at(pointer) < pointer &&
           is_cie(tables, pointer - word_at(pointer));
}

/* Returns the record that ends at `next`, or 0. */
static uintptr_t record_before(const struct eh_frame_tables *tables, uintptr_t next)
{
    for (uintptr_t record = next - ALIGNMENT;
         record >= tables->start && next - record < LARGEST_RECORD_BYTES; record -= ALIGNMENT)
        if (record_end(tables, record) == next &&
            (is_fde(tables, record) || is_cie(tables, record)))
            return record;
    return 0;
}

static struct unwind_range section_in(const struct unwind_object *object,
                                      struct unwind_range segment, struct eh_frame_entry *scratch)
{
    const struct eh_frame_tables tables = {segment.start, segment.end, 0};
    for (uintptr_t last = segment.end & -(uintptr_t)ALIGNMENT;
         last > segment.start && segment.end - last < LARGEST_TAIL_BYTES; last -= ALIGNMENT) {
        if (!is_fde(&tables, last) || !eh_frame_read_entry(&tables, last, scratch) ||
            !unwind_object_code_at(object, scratch->function_start).end)
            continue;
        uintptr_t first = last;
        for (uintptr_t before; (before = record_before(&tables, first));)
            first = before;
        return (struct unwind_range){first, record_end(&tables, last)};
    }
    return (struct unwind_range){0};
}

/* This and fill() stay apart from their caller, so that the three need less stack. */
static __attribute__((noinline)) struct unwind_range
find_section(const struct unwind_object *object, uintptr_t start, struct eh_frame_entry *scratch)
{
    static const ElfW(Word) likely_flags[] = {PF_R, PF_R | PF_X};
    if (start)
        return (struct unwind_range){start, unwind_object_segment_at(object, start, PF_R).end};
    size_t count;
    const ElfW(Phdr) *segments = unwind_object_segments(object, &count);
    struct unwind_range found = {0};
    for (size_t turn = 0; turn < sizeof likely_flags / sizeof *likely_flags; turn++)
        for (size_t i = count; i-- > 0 && !found.end;)
            if (segments[i].p_type == PT_LOAD && segments[i].p_flags == likely_flags[turn])
                found = section_in(object, unwind_object_range(object, &segments[i]), scratch);
    return found;
}

static size_t part_of(struct unwind_range code, uintptr_t address)
{
    return (address - code.start) / ((code.end - code.start) / PARTS + 1);
}

static __attribute__((noinline)) void fill(struct index *index, struct unwind_range section,
                                           struct unwind_range code, struct eh_frame_entry *entry)
{
    const struct eh_frame_tables tables = {section.start, section.end, 0};
    index->start = section.start;
    index->end = section.end;
    for (size_t part = 0; part < PARTS; part++)
        atomic_store_explicit(&index->parts[part].end, 0, memory_order_relaxed);
    for (uintptr_t at = section.start, end; (end = record_end(&tables, at)); at = end) {
        if (!eh_frame_read_entry(&tables, at, entry) || entry->function_start < code.start ||
            entry->function_start >= code.end)
            continue;
        size_t last = part_of(code, entry->function_start + entry->function_bytes);
        for (size_t part = part_of(code, entry->function_start); part <= last && part < PARTS;
             part++) {
            if (!index->parts[part].end)
                index->parts[part].first = (uint32_t)(at - section.start);
            index->parts[part].end = (uint32_t)(end - section.start);
        }
    }
}

/* The records to try for an address, in their section. */
struct candidates {
    struct eh_frame_tables section;
    uintptr_t first, end;
};

/* Returns false unless the index was this key's all the while. */
static bool consult(const struct index *index, uint64_t key, size_t part, struct candidates *found)
{
    if (index->key != key)
        return false;
    uintptr_t start = index->start;
    *found = (struct candidates){
        {start, index->end, 0}, start + index->parts[part].first, start + index->parts[part].end};
    return index->key == key;
}

static struct candidates find_candidates(const struct unwind_object *object, uintptr_t start,
                                         uintptr_t address, struct eh_frame_entry *scratch)
{
    struct candidates found = {0};
    struct unwind_range code = unwind_object_code_at(object, address);
    uint64_t key = (code.start + generation * 0x9e3779b97f4a7c15u) << 1;
    if (!code.end)
        return found;
    for (size_t i = 0; i < INDEXES; i++)
        if (consult(&indexes[i], key, part_of(code, address), &found))
            return found;

    struct unwind_range section = find_section(object, start, scratch);
    struct index *index = &indexes[next_index++ % INDEXES];
    if (atomic_exchange(&index->key, BEING_WRITTEN) != BEING_WRITTEN) {
        fill(index, section, code, scratch);
        index->key = key;
    }
    return (struct candidates){{section.start, section.end, 0}, section.start, section.end};
}

bool eh_frame_scan(const struct unwind_object *object, uintptr_t section, uintptr_t address,
                   struct eh_frame_entry *entry)
{
    struct candidates found = find_candidates(object, section, address, entry);
    for (uintptr_t at = found.first, end; at < found.end && (end = record_end(&found.section, at));
         at = end)
        if (eh_frame_read_entry(&found.section, at, entry) && eh_frame_covers(entry, address))
            return true;
    return false;
}
