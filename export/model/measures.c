#include "export/model/measures.h"

#include "export/base/numbers.h"

/* clang-format off */
#define IN_BYTES(member) {#member, offsetof(struct amounts, member), UNIT_BYTES}
#define IN_NS(member) {#member, offsetof(struct amounts, member), UNIT_NS}
#define COUNTED(member) {#member, offsetof(struct amounts, member), UNIT_COUNT}
#define OF_PROCESSES(member) \
    .process_offset = offsetof(struct model_process, member), .needs_whole_run = true

const struct measure measures[] = {
    {SOURCE_HEAP, IN_BYTES(leaked_bytes), COUNTED(leaked_blocks),
     .ranking = {"leaked", "Live at the end (leaked, or still in use)",
                 .columns = "bytes\tblocks\tsite", .may_repeat_peak = true},
     .diff = {"leaked_bytes", "heap live at the end", .by[BY_SITE] = true,
              OF_PROCESSES(heap.leaked_bytes)},
     .profile = {"leaked", .counted = "blocks"}},
    {SOURCE_SCAN, IN_BYTES(unreachable_bytes), COUNTED(unreachable_blocks),
     .ranking = {"unreachable", "Lost (nothing points to it)", .columns = "bytes\tblocks\tsite"},
     .diff = {"unreachable_bytes", "heap lost", .by[BY_SITE] = true,
              OF_PROCESSES(scan.unreachable_bytes)},
     .profile = {"unreachable", "blocks", "unreachable", "bytes"}},
    {SOURCE_HEAP, IN_BYTES(peak_bytes), COUNTED(peak_blocks),
     .ranking = {"peak", "Heap at its peak", .columns = "bytes\tblocks\tsite",
                 .title_for_several = "Heap at each process's peak, added up"},
     .diff = {"peak_bytes", "heap at its peak", .by[BY_SITE] = true,
              OF_PROCESSES(heap.peak_bytes)},
     .profile = {"peak", .counted = "blocks"}},
    {SOURCE_HEAP, IN_BYTES(allocated_bytes), COUNTED(allocations),
     .ranking = {"allocated", "Allocated in all", .columns = "bytes\tblocks\tsite",
                 .ns_each = 0.1, .is_heap_churn = true, .may_repeat_peak = true},
     .diff = {"allocated_bytes", "bytes allocated", .by[BY_SITE] = true,
              OF_PROCESSES(heap.allocated_bytes), .total_is_exact = true},
     .profile = {"allocated", .counted = "blocks"}},
    {SOURCE_HEAP, COUNTED(allocations),
     .diff = {"allocations", "allocations", .by[BY_SITE] = true, OF_PROCESSES(heap.allocations),
              .total_is_exact = true}},
    {SOURCE_HEAP, COUNTED(temporary), COUNTED(allocations),
     .ranking = {"temporary", "Temporary (freed before the thread's next allocation)",
                 .columns = "blocks\tout of\tsite", .ns_each = 20, .is_heap_churn = true}},
    {SOURCE_HEAP_CHANGES, IN_BYTES(grown_bytes),
     .ranking = {"grown", "Heap that grew in the range", .columns = "bytes\tsite", .leads = true}},
    {SOURCE_MAPPINGS, IN_BYTES(live_peak), COUNTED(calls),
     .ranking = {"mapped", "Mapped with mmap (not all of it need be resident)",
                 "at most\tat the end\tcalls\tsite", .between = IN_BYTES(live),
                 .share_factor = 0.25 /* address space is often reserved and never touched */}},
    {SOURCE_MAPPINGS, IN_BYTES(live),
     .diff = {"mapped_bytes", "mapped at the end", .by[BY_SITE] = true, .needs_whole_run = true}},
    {SOURCE_IO, COUNTED(live),
     .diff = {"still_open", "descriptors left open", .by[BY_SITE] = true,
              .needs_whole_run = true}},
    {SOURCE_IO, COUNTED(calls),
     .diff = {"io_calls", "I/O calls", .by = {[BY_SITE] = true, [BY_FILE] = true}}},
    {SOURCE_IO, IN_BYTES(read_bytes), .diff = {"read_bytes", "bytes read", .by[BY_FILE] = true}},
    {SOURCE_IO, IN_BYTES(written_bytes),
     .diff = {"written_bytes", "bytes written", .by[BY_FILE] = true}},
    {SOURCE_IO, IN_NS(time_ns), COUNTED(calls),
     .ranking = {"io", "I/O by call site", .columns = "time\tcalls\tsite", .ns_each = 1}},
    {SOURCE_IO, IN_BYTES(moved_bytes), COUNTED(calls),
     .profile = {"io", "calls", "file_io", "bytes"}},
    {SOURCE_LOCKS, IN_NS(time_ns), COUNTED(calls),
     .ranking = {"lock", "Lock waits by holder", .columns = "waited\twaits\tholder",
                 .ns_each = 1},
     .diff = {"wait_ns", "lock waits", {[BY_SITE] = true, [BY_LOCK] = true},
              .jitter = 20000000},
     .profile = {"lock", "waits", "lock_wait", "wait ns"}},
    {SOURCE_WAITS, IN_NS(time_ns), COUNTED(calls),
     .ranking = {"wait", "Other waits (idle threads count too)", .columns = "time\tcalls\tsite",
                 .ns_each = 1, .max_share = 0.05 /* idle threads wait all the time */},
     .profile = {"wait", "waits", "other_wait", "wait ns"}},
    {SOURCE_CPU, IN_NS(time_ns), COUNTED(samples),
     .ranking = {"cpu", "Computing, by function", .columns = "time\tsamples\tfunction",
                 .ns_each = 1, .leads = true},
     .diff = {"cpu_ns", "computing", .by[BY_SITE] = true, .jitter = 50000000},
     .profile = {"cpu", .counted = "samples"}},
    {SOURCE_WALL, IN_NS(time_ns), COUNTED(samples), .profile = {"wall", .counted = "events"}},
    {0},
};

#define HEAP_AMOUNTS \
    IN_BYTES(peak_bytes), IN_BYTES(leaked_bytes), IN_BYTES(allocated_bytes), COUNTED(temporary), \
    COUNTED(allocations), COUNTED(peak_blocks), COUNTED(leaked_blocks)
static const struct amount heap_amounts[] = {HEAP_AMOUNTS, {0}};
static const struct amount scan_amounts[] = {
    IN_BYTES(unreachable_bytes), COUNTED(unreachable_blocks), HEAP_AMOUNTS, {0}};
static const struct amount change_amounts[] = {IN_BYTES(grown_bytes), {0}};
static const struct amount cpu_amounts[] = {IN_NS(time_ns), COUNTED(samples), {0}};
static const struct amount call_amounts[] = {
    COUNTED(calls), IN_BYTES(bytes), IN_NS(time_ns), COUNTED(live), COUNTED(live_peak), {0}};
/* clang-format on */

static struct tally read_heap_site(const void *row)
{
    const struct model_heap_site *site = row;
    return (struct tally){row, site->process, site->stack,
                          .amounts = {.peak_bytes = live_bytes(&site->at_peak),
                                      .leaked_bytes = live_bytes(&site->at_end),
                                      .allocated_bytes = site->at_end.allocated_bytes,
                                      .temporary = site->temporary,
                                      .allocations = site->at_end.allocations,
                                      .peak_blocks = live_blocks(&site->at_peak),
                                      .leaked_blocks = live_blocks(&site->at_end),
                                      .estimated = site->estimated}};
}

static struct tally read_scan_site(const void *row)
{
    const struct model_scan_site *site = row;
    return (struct tally){row, site->process, site->stack,
                          .amounts = {.unreachable_bytes = site->unreachable_bytes,
                                      .unreachable_blocks = site->unreachable_blocks,
                                      .estimated = site->estimated}};
}

static struct tally read_heap_change(const void *row)
{
    const struct model_heap_change *change = row;
    return (struct tally){row, change->process, change->stack,
                          .amounts = {.grown_bytes = change->grown_bytes,
                                      .shrunk_bytes = change->shrunk_bytes,
                                      .allocated_bytes = change->allocated_bytes,
                                      .allocations = change->allocations,
                                      .estimated = change->estimated}};
}

static struct tally read_call(const void *row)
{
    const struct model_call_total *total = row;
    struct tally tally = {row,
                          total->process,
                          total->stack,
                          total->name,
                          total->object,
                          total->category == CATEGORY_LOCK && total->object &&
                              !variable_is_known(total->variable),
                          total->last_ns,
                          .amounts = {.calls = total->count,
                                      .errors = total->errors,
                                      .bytes = total->bytes,
                                      .time_ns = total->total_ns,
                                      .live = total->live,
                                      .live_peak = total->live_peak,
                                      .max_ns = total->max_ns}};
    struct amounts *amounts = &tally.amounts;
    if (total->action == ACTION_OPEN && total->count > total->errors) {
        amounts->opens = total->count - total->errors;
    } else if (total->action == ACTION_READ) {
        amounts->reads = total->count;
        amounts->read_bytes = amounts->moved_bytes = total->bytes;
    } else if (total->action == ACTION_WRITE) {
        amounts->writes = total->count;
        amounts->written_bytes = amounts->moved_bytes = total->bytes;
    } else if (total->action == ACTION_SYNC) {
        amounts->syncs = total->count;
        amounts->sync_ns = total->total_ns;
    }
    return tally;
}

static struct tally read_cpu_site(const void *row)
{
    const struct model_cpu_site *site = row;
    return (struct tally){row, site->process, site->stack,
                          .amounts = {.time_ns = site->time_ns, .samples = site->samples}};
}

static struct tally read_call_time(const void *row)
{
    const struct model_call_time *time = row;
    return (struct tally){
        row, time->process, time->stack, time->name,
        .amounts = {.time_ns = time->blocked_ns + time->running_ns, .samples = time->count}};
}

#define IN(table) offsetof(struct totals, table)
const struct source_spec sources[SOURCES + 1] = {
    [SOURCE_CPU] = {IN(cpu_sites), read_cpu_site, CATEGORY_COUNT, cpu_amounts,
                    .needs = NEEDS_SAMPLES},
    [SOURCE_WALL] = {IN(call_times), read_call_time, CATEGORY_COUNT, cpu_amounts,
                     .needs = NEEDS_SAMPLES},
    [SOURCE_SCAN] = {IN(scan_sites), read_scan_site, CATEGORY_HEAP, scan_amounts,
                     .needs = NEEDS_SCAN},
    [SOURCE_HEAP] = {IN(heap_sites), read_heap_site, CATEGORY_HEAP, heap_amounts, .object = NULL},
    [SOURCE_HEAP_CHANGES] = {IN(heap_changes), read_heap_change, CATEGORY_HEAP, change_amounts,
                             .object = NULL},
    [SOURCE_MAPPINGS] = {IN(call_totals), read_call, CATEGORY_MMAP, call_amounts, .object = NULL},
    [SOURCE_IO] = {IN(call_totals), read_call, CATEGORY_IO, call_amounts, "path",
                   .objects = BY_FILE},
    [SOURCE_LOCKS] = {IN(call_totals), read_call, CATEGORY_LOCK, call_amounts, "lock",
                      .objects = BY_LOCK},
    [SOURCE_WAITS] = {IN(call_totals), read_call, CATEGORY_WAIT, call_amounts, .object = NULL},
};

void amounts_add(struct amounts *sum, const struct amounts *amounts)
{
    for (size_t at = 0; at < offsetof(struct amounts, max_ns); at += sizeof(uint64_t))
        *(uint64_t *)((char *)sum + at) += *(const uint64_t *)((const char *)amounts + at);
    raise_to(&sum->max_ns, amounts->max_ns);
    sum->estimated |= amounts->estimated;
}

bool tally_next(const struct model *model, enum source source, struct tally *tally)
{
    size_t first = source == SOURCE_WALL ? model->totals.cpu_sites.count : 0;
    const struct source_spec *spec = &sources[tally->next < first ? SOURCE_CPU : source];
    const struct model_table *table = totals_table(spec->vec_offset);
    first = tally->next < first ? 0 : first;
    for (size_t at = tally->next - first; at < table_rows(table, &model->totals)->count; at++)
        if (spec->read != read_call ||
            model->totals.call_totals.items[at].category == spec->category) {
            *tally = spec->read(table_row(table, &model->totals, at));
            tally->next = first + at + 1;
            return true;
        }
    return false;
}

uint64_t measure_next(const struct model *model, const struct measure *measure, struct tally *tally)
{
    while (tally_next(model, measure->source, tally))
        if (amount_of(&tally->amounts, &measure->weight))
            return amount_of(&tally->amounts, &measure->weight);
    return 0;
}
