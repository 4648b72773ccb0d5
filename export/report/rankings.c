#include "export/report/rankings.h"

#include "export/analysis/base/analysis.h"
#include "export/base/numbers.h"
#include "export/base/units.h"
#include "export/overview/labels.h"
#include "symbolize/base/memory.h"

enum { BAR_COLUMNS = 30 };

/* A process that still runs has no end. The caller frees the result. */
static char *in_tense(const struct printer *printer, const char *text)
{
    static const char END[] = "at the end";
    const char *end = printer->run.running ? strstr(text, END) : NULL;
    return end ? xasprintf("%.*snow%s", (int)(end - text), text, end + strlen(END)) : xstrdup(text);
}

static void print_table(struct printer *printer, const char *title)
{
    char *shown = in_tense(printer, title);
    table_print(&printer->table, printer->page, shown);
    free(shown);
}

static stack_id shown_stack(const struct printer *printer, stack_id stack)
{
    return printer->report->options.stacks ? stack : 0;
}

/* With its tab, or empty if there is no such amount. */
static char *cell_of(const struct site *site, const struct amount *amount)
{
    if (!amount->key)
        return xstrdup("");
    bool estimated = site->sums.estimated;
    uint64_t value =
        rounded_if(estimated && amount->unit == UNIT_COUNT, amount_of(&site->sums, amount));
    return concat(estimated ? "~" : "", phrase_in(amount->unit, value).text, "\t", NULL);
}

/* A few ticks are always missing, so it takes more than that to be worth a row. */
static void add_unsampled(struct printer *printer)
{
    enum { MIN_NS = 30000000, MIN_FRACTION = 10 };
    uint64_t ns = printer->report->budget.unsampled_ns;
    if (ns >= MIN_NS &&
        ns >= printer->report->rollup.processes->of[SOURCE_CPU].time_ns / MIN_FRACTION)
        table_add(&printer->table, "%s\t\tnot sampled", DURATION(ns));
}

void ranking_print(struct printer *printer, const struct measure *measure)
{
    struct sites *sites = &printer->report->sites[measure->source];
    size_t count = sites_rank(sites, &measure->weight, printer->report->options.top);
    char *columns = in_tense(printer, measure->ranking.columns);
    table_add(&printer->table, "%s", columns);
    free(columns);
    for (size_t i = 0; i < count; i++) {
        const struct site *site = &sites->list.items[i];
        char *cells[] = {cell_of(site, &measure->weight), cell_of(site, &measure->ranking.between),
                         cell_of(site, &measure->count),
                         site_describe(printer->model, measure->source, site)};
        table_add(&printer->table, "%s%s%s%s", cells[0], cells[1], cells[2], cells[3])->stack =
            shown_stack(printer, site->stack);
        for (size_t cell = 0; cell < ARRAY_SIZE(cells); cell++)
            free(cells[cell]);
    }
    if (measure->source == SOURCE_CPU)
        add_unsampled(printer);
    const char *title = printer->run.heaps_seen > 1 ? measure->ranking.title_for_several : NULL;
    print_table(printer, title ? title : measure->ranking.title);
}

/* Each row takes in two of the model's classes. */
void sizes_print(struct printer *printer)
{
    const struct model_heap *heap = &printer->run.all.heap;
    enum {
        SMALLEST_CLASS = 4,
        LARGEST_SAMPLED_CLASS = 12,
        ROWS = (SIZE_CLASSES - SMALLEST_CLASS) / 2 + 1
    };
    uint64_t counts[ROWS] = {0}, most = 0;
    for (int i = 0; i < SIZE_CLASSES; i++)
        counts[i <= SMALLEST_CLASS ? 0 : (i - SMALLEST_CLASS + 1) / 2] += heap->size_classes[i];
    for (int row = 0; row < ROWS; row++)
        raise_to(&most, counts[row]);
    table_add(&printer->table, "up to\tblocks\tshare");
    for (int row = 0; row < ROWS; row++) {
        if (!counts[row])
            continue;
        bool estimated = heap->estimated && SMALLEST_CLASS + 2 * row <= LARGEST_SAMPLED_CLASS;
        char bar[BAR_COLUMNS + 1] = ".";
        memset(bar, '#', (size_t)((double)counts[row] / (double)most * BAR_COLUMNS));
        table_add(&printer->table, "%s\t%s%s\t%s",
                  row + 1 < ROWS ? BYTES(1ull << (SMALLEST_CLASS + 2 * row)) : "any",
                  estimated ? "~" : "", COUNT(rounded_if(estimated, counts[row])), bar);
    }
    table_print(&printer->table, printer->page, "Allocations by size");
}

static int compare_resident(const void *left, const void *right)
{
    const struct model_process *a = left, *b = right;
    int order = COMPARE(b->scan.rss_bytes, a->scan.rss_bytes);
    return order ? order : COMPARE(a->start_ns, b->start_ns);
}

void resident_print(struct printer *printer)
{
    VEC(struct model_process) order = {0};
    for (process_id id = 1; id < printer->model->processes.count; id++)
        if (report_lists(printer->report, id) && printer->model->processes.items[id].scan.rss_bytes)
            VEC_PUSH(&order, printer->model->processes.items[id]);
    VEC_SORT(&order, compare_resident);
    table_add(&printer->table, "RSS\tlive\tfree\tmapped\tother\tpid\tprocess");
    for (size_t i = 0; i < order.count && i < printer->report->options.top; i++) {
        const struct model_process *process = &order.items[i];
        const struct model_scan *scan = &process->scan;
        table_add(&printer->table, "%s\t%s\t%s\t%s\t%s\t%d\t%s", BYTES(scan->rss_bytes),
                  BYTES(scan->rss_live_bytes), BYTES(scan->rss_free_bytes),
                  BYTES(scan->rss_mapped_bytes), BYTES(scan_other_rss_bytes(scan)), process->pid,
                  model_process_name(printer->model, process));
    }
    table_print(&printer->table, printer->page,
                "Resident memory at the scan (live and free are parts of the heap)");
    VEC_FREE(&order);
}

void files_print(struct printer *printer)
{
    object_list *files = &printer->report->rollup.objects[BY_FILE];
    VEC_SORT(files, rollup_compare_times);
    table_add(&printer->table, "time\tcalls\topens\tsyncs\tread\twritten\tpath");
    for (size_t i = 0; i < files->count && i < printer->report->options.top; i++) {
        const struct object_rollup *file = &files->items[i];
        table_add(&printer->table, "%s\t%s\t%s\t%s\t%s\t%s\t%s", DURATION(file->sums.time_ns),
                  COUNT(file->sums.calls), COUNT(file->sums.opens), COUNT(file->sums.syncs),
                  BYTES(file->sums.read_bytes), BYTES(file->sums.written_bytes),
                  model_string(printer->model, file->name));
    }
    table_print(&printer->table, printer->page, "Files, pipes and sockets");
}

void locks_print(struct printer *printer)
{
    const object_list *locks = &printer->report->rollup.objects[BY_LOCK];
    table_add(&printer->table, "waited\twaits\tlongest\tlock");
    for (size_t i = 0; i < locks->count && i < printer->report->options.top; i++) {
        const struct object_rollup *lock = &locks->items[i];
        table_add(&printer->table, "%s\t%s\t%s\t%s", DURATION(lock->sums.time_ns),
                  COUNT(lock->sums.calls), DURATION(lock->sums.max_ns),
                  model_string(printer->model, lock->name));
    }
    table_print(&printer->table, printer->page, "Locks");
}

/* Lock waits come first: idle threads are always blocked. */
void blocked_print(struct printer *printer)
{
    const struct model *model = printer->model;
    size_t rows = 0, limit = 4 * printer->report->options.top;
    table_add(&printer->table, "for\tthread\tcall");
    for (int locks = 1; locks >= 0; locks--)
        VEC_EACH (call, &model->blocked) {
            const struct model_thread *thread = &model->threads.items[call->thread];
            bool repeats = call > model->blocked.items && call[-1].thread == call->thread;
            bool idle_at_exit = !locks && model->processes.items[thread->process].end == END_EXIT;
            uint64_t end_ns = model->processes.items[thread->process].end_ns;
            /* A busy server goes on making calls while a snapshot is taken. */
            bool came_later = call->start_ns >= end_ns && !locks;
            if ((call->category == CATEGORY_LOCK) != locks || repeats || idle_at_exit ||
                came_later || rows++ >= limit)
                continue;
            char holder[48] = "";
            if (call->holder)
                snprintf(holder, sizeof holder, ", waiting for %d",
                         model->threads.items[call->holder].tid);
            table_add(&printer->table, "%s\t%d\t%s(%s) in %s%s",
                      DURATION(time_between(call->start_ns, end_ns)), thread->tid,
                      model_string(model, call->name), model_string(model, call->object),
                      PLACE(model, model->stacks.items[call->stack].caller, 0), holder)
                ->stack = shown_stack(printer, call->stack);
        }
    if (rows > limit)
        table_add(&printer->table, "\t\tand %s more", COUNT(rows - limit));
    print_table(printer, "Blocked at the end");
}

static bool died(const struct model_process *process)
{
    return process->end == END_SIGNAL || process->end == END_ABRUPT;
}

struct listed {
    const struct model_process *process;
    process_id id;
};

static int compare_processes(const void *left, const void *right)
{
    const struct model_process *a = ((const struct listed *)left)->process,
                               *b = ((const struct listed *)right)->process;
    int order = COMPARE(died(b), died(a));
    order = order ? order : COMPARE(b->peak_rss_bytes, a->peak_rss_bytes);
    return order ? order : COMPARE(a->start_ns, b->start_ns);
}

static void add_process(struct printer *printer, struct labels *labels, process_id id)
{
    const struct model_process *process = &printer->model->processes.items[id];
    char *ending = process->end == END_RUNNING ? xstrdup("running") : process_ending(process);
    char *name = labels_name(labels, id);
    bool plain_end = process->end == END_EXIT && !process->end_code;
    const struct model_heap *heap = &process->heap;
    bool seen = process->traced && (heap->allocations || !heap->unseen);
    table_add(&printer->table, "%d\t%s\t%s\t%s%s\t%s\t%s%s%s%s", process->pid,
              DURATION(time_between(process->start_ns, process->end_ns)),
              process->cpu_ns ? DURATION(process->cpu_ns) : "?", heap->estimated ? "~" : "",
              seen ? BYTES(heap->peak_bytes) : "?",
              process->peak_rss_bytes ? BYTES(process->peak_rss_bytes) : "?", plain_end ? "" : "[",
              plain_end ? "" : ending, plain_end ? "" : "] ", name);
    free(name);
    free(ending);
}

void processes_print(struct printer *printer)
{
    const struct report_options *options = &printer->report->options;
    VEC(struct listed) order = {0};
    for (process_id id = 1; id < printer->model->processes.count; id++)
        if (report_lists(printer->report, id))
            VEC_PUSH(&order, (struct listed){&printer->model->processes.items[id], id});
    VEC_SORT(&order, compare_processes);
    table_add(&printer->table, "pid\ttime\tCPU\theap\tRSS\tcommand");
    /* A process has a row for each program that it was, but counts once. */
    size_t more = printer->run.all.members.count - printer->run.all.members.execs;
    struct labels labels = {.model = printer->model};
    for (size_t i = 0; i < order.count && i < options->top; i++) {
        add_process(printer, &labels, order.items[i].id);
        more -= more && order.items[i].process->end != END_EXEC;
    }
    labels_free(&labels);
    if (more)
        table_add(&printer->table, "\t\t\t\t\tand %s more", COUNT(more));
    table_print(&printer->table, printer->page, "Processes, with their peaks");
    VEC_FREE(&order);
}
