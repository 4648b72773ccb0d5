#include "export/report/text_report.h"

#include "export/analysis/analysis.h"
#include "export/base/numbers.h"
#include "export/base/units.h"
#include "export/report/captures.h"
#include "export/report/overview.h"
#include "export/report/ranks.h"
#include "export/report/zones.h"
#include "symbolize/base/memory.h"

enum { LABEL_COLUMNS = 12, BAR_COLUMNS = 30 };

struct printer {
    struct report *report;
    const struct model *model;
    const struct page *page;
    struct overview overview;
    struct table table;
};

static void print_and_free(const struct printer *printer, char *line)
{
    if (line)
        page_line(printer->page, 0, TONE_PLAIN, "%s", line);
    free(line);
}

static void print_finding(const struct printer *printer, const struct finding *finding)
{
    const struct page *page = printer->page;
    const struct rule *rule = finding_specs[finding->kind].rule;
    page_put(page, finding->kind == FINDING_UNSEEN ? TONE_CAUTION : TONE_ALARM, rule->label);
    fprintf(page->out, "%*s", LABEL_COLUMNS - (int)strlen(rule->label), "");
    char *line = concat(finding->message, page_sparkline(page, &finding->trend).text, NULL);
    page_wrap(page, LABEL_COLUMNS, TONE_PLAIN, line);
    free(line);
    if (rule->advice)
        page_line(page, LABEL_COLUMNS, TONE_FAINT, "%s", rule->advice);
    if (!printer->report->options.stacks && finding->kind != FINDING_DEADLOCK)
        return;
    VEC_EACH (stack, &finding->stacks) {
        page_line(page, LABEL_COLUMNS, TONE_PLAIN, "%s:", stack->caption ? stack->caption : "from");
        page_stack(page, LABEL_COLUMNS + 2, printer->model, stack->stack);
    }
}

static void print_head(const struct printer *printer)
{
    const struct report *report = printer->report;
    if (printer->model->narrowed)
        page_line(printer->page, 0, TONE_PLAIN, "Only the captures tagged '%s':",
                  model_string(printer->model, printer->model->narrowed->tag));
    VEC_EACH (finding, &report->findings.list)
        print_finding(printer, finding);
    if (!report->findings.list.count)
        page_line(printer->page, 0, TONE_STRONG, "No findings.");
    fputc('\n', printer->page->out);
    print_and_free(printer, overview_heap(&printer->overview));
    print_and_free(printer, overview_activity(&printer->overview, &report->rollup));
    print_and_free(printer, overview_losses(printer->model));
    VEC_EACH (note, &printer->model->notes)
        if (note->kind != NOTE_UNSEEN)
            print_and_free(printer, xstrdup(model_string(printer->model, note->message)));
    if (printer->model->run.partial)
        page_line(printer->page, 0, TONE_CAUTION, "This report is partial: its input was damaged.");
    uint64_t suppressed = report->sites[CATEGORY_HEAP].suppressed_bytes;
    if (suppressed)
        page_line(printer->page, 0, TONE_PLAIN, "suppressed: %s of what was live",
                  BYTES(suppressed));
}

/* Returns the end of the top sites, which start at `*first`. */
static const struct site *top_sites(const struct printer *printer, enum category category,
                                    enum site_measure measure, const struct site **first)
{
    struct sites *sites = &printer->report->sites[category];
    size_t count = sites_rank(sites, measure, printer->report->options.top);
    *first = sites->list.items;
    return count ? *first + count : *first;
}

static stack_id shown_stack(const struct printer *printer, stack_id stack)
{
    return printer->report->options.stacks ? stack : 0;
}

static void print_heap_sites(struct printer *printer, const char *title, enum site_measure measure,
                             enum site_measure blocks)
{
    bool temporary = measure == SITE_TEMPORARY;
    table_add(&printer->table, temporary ? "blocks\tout of\tsite" : "bytes\tblocks\tsite");
    const struct site *site, *end = top_sites(printer, CATEGORY_HEAP, measure, &site);
    for (; site != end; site++) {
        const char *about = site->estimated ? "~" : "";
        uint64_t value = site->values[measure];
        table_add(&printer->table, "%s%s\t%s%s\t%s", about,
                  temporary ? COUNT(rounded_if(*about, value)) : BYTES(value), about,
                  COUNT(rounded_if(*about, site->values[blocks])),
                  PLACE(printer->model, site->frame, site->via))
            ->stack = shown_stack(printer, site->stack);
    }
    table_print(&printer->table, printer->page, title);
}

/* Each row takes in two of the model's classes. */
static void print_sizes(struct printer *printer)
{
    const struct model_heap *heap = &printer->overview.heap;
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

static void print_heap(struct printer *printer)
{
    bool several = printer->overview.heaps_seen > 1;
    print_heap_sites(printer,
                     several ? "Heap at each process's peak, added up" : "Heap at its peak",
                     SITE_PEAK_BYTES, SITE_PEAK_BLOCKS);
    print_heap_sites(printer, "Live at the end (leaked, or still in use)", SITE_LEAKED_BYTES,
                     SITE_LEAKED_BLOCKS);
    print_heap_sites(printer, "Allocated in all", SITE_ALLOCATED_BYTES, SITE_ALLOCATIONS);
    print_heap_sites(printer, "Temporary (freed before the thread's next allocation)",
                     SITE_TEMPORARY, SITE_ALLOCATIONS);
    print_sizes(printer);

    table_add(&printer->table, "at most\tat the end\tcalls\tsite");
    const struct site *site, *end = top_sites(printer, CATEGORY_MMAP, SITE_LIVE_PEAK, &site);
    for (; site != end; site++)
        table_add(&printer->table, "%s\t%s\t%s\t%s%s%s", BYTES(site->values[SITE_LIVE_PEAK]),
                  BYTES(site->values[SITE_LIVE]), COUNT(site->values[SITE_CALLS]),
                  PLACE(printer->model, site->frame, site->via), site->object ? ": " : "",
                  model_string(printer->model, site->object))
            ->stack = shown_stack(printer, site->stack);
    table_print(&printer->table, printer->page,
                "Mapped with mmap (not all of it need be resident)");
}

static int compare_file_times(const void *left, const void *right)
{
    const struct file_rollup *a = left, *b = right;
    int order = COMPARE(b->io.total_ns, a->io.total_ns);
    return order ? order : COMPARE(a->path, b->path);
}

static void print_files(struct printer *printer)
{
    struct rollup *rollup = &printer->report->rollup;
    VEC_SORT(&rollup->files, compare_file_times);
    table_add(&printer->table, "time\tcalls\topens\tsyncs\tread\twritten\tpath");
    for (size_t i = 0; i < rollup->files.count && i < printer->report->options.top; i++) {
        const struct file_rollup *file = &rollup->files.items[i];
        table_add(&printer->table, "%s\t%s\t%s\t%s\t%s\t%s\t%s", DURATION(file->io.total_ns),
                  COUNT(file->io.calls), COUNT(file->io.opens), COUNT(file->io.syncs),
                  BYTES(file->io.read_bytes), BYTES(file->io.written_bytes),
                  model_string(printer->model, file->path));
    }
    table_print(&printer->table, printer->page, "Files, pipes and sockets");
}

static void print_locks(struct printer *printer)
{
    const struct rollup *rollup = &printer->report->rollup;
    table_add(&printer->table, "waited\twaits\tlongest\tlock");
    for (size_t i = 0; i < rollup->locks.count && i < printer->report->options.top; i++) {
        const struct lock_rollup *lock = &rollup->locks.items[i];
        table_add(&printer->table, "%s\t%s\t%s\t%s", DURATION(lock->waits.total_ns),
                  COUNT(lock->waits.count), DURATION(lock->waits.max_ns),
                  model_string(printer->model, lock->lock));
    }
    table_print(&printer->table, printer->page, "Locks");
}

static void print_call_sites(struct printer *printer, enum category category, const char *title)
{
    const struct model *model = printer->model;
    table_add(&printer->table,
              category == CATEGORY_LOCK ? "waited\twaits\tholder" : "time\tcalls\tsite");
    const struct site *site, *end = top_sites(printer, category, SITE_TIME_NS, &site);
    for (; site != end; site++)
        table_add(&printer->table, "%s\t%s\t%s %s %s", DURATION(site->values[SITE_TIME_NS]),
                  COUNT(site->values[SITE_CALLS]),
                  model_string(model, category == CATEGORY_LOCK ? site->object : site->call),
                  category == CATEGORY_LOCK ? "held by" : "in",
                  PLACE(model, site->frame, site->via))
            ->stack = shown_stack(printer, site->stack);
    table_print(&printer->table, printer->page, title);
}

/* Lock waits come first: idle threads are always blocked. */
static void print_blocked(struct printer *printer)
{
    const struct model *model = printer->model;
    size_t rows = 0, limit = 4 * printer->report->options.top;
    table_add(&printer->table, "for\tthread\tcall");
    for (int locks = 1; locks >= 0; locks--)
        VEC_EACH (call, &model->blocked) {
            const struct model_thread *thread = &model->threads.items[call->thread];
            bool repeats = call > model->blocked.items && call[-1].thread == call->thread;
            bool idle_at_exit = !locks && model->processes.items[thread->process].end == END_EXIT;
            if ((call->category == CATEGORY_LOCK) != locks || repeats || idle_at_exit ||
                rows++ >= limit)
                continue;
            uint64_t end_ns = model->processes.items[thread->process].end_ns;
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
    table_print(&printer->table, printer->page, "Blocked at the end");
}

static bool died(const struct model_process *process)
{
    return process->end == END_SIGNAL || process->end == END_ABRUPT;
}

static int compare_processes(const void *left, const void *right)
{
    const struct model_process *a = left, *b = right;
    int order = COMPARE(died(b), died(a));
    order = order ? order : COMPARE(b->peak_rss_bytes, a->peak_rss_bytes);
    return order ? order : COMPARE(a->start_ns, b->start_ns);
}

static void add_process(struct printer *printer, const struct model_process *process)
{
    char *ending = process_ending(process);
    bool plain_end = process->end == END_EXIT && !process->end_code;
    const struct model_heap *heap = &process->heap;
    bool seen = process->traced && (heap->allocations || !heap->unseen);
    table_add(&printer->table, "%d\t%s\t%s\t%s%s\t%s\t%s%s%s%s", process->pid,
              DURATION(time_between(process->start_ns, process->end_ns)),
              process->cpu_ns ? DURATION(process->cpu_ns) : "?", heap->estimated ? "~" : "",
              seen ? BYTES(heap->peak_bytes) : "?",
              process->peak_rss_bytes ? BYTES(process->peak_rss_bytes) : "?", plain_end ? "" : "[",
              plain_end ? "" : ending, plain_end ? "" : "] ",
              model_string(printer->model,
                           process->command_line ? process->command_line : process->name));
    free(ending);
}

static void print_processes(struct printer *printer)
{
    const struct report_options *options = &printer->report->options;
    VEC(struct model_process) order = {0};
    for (process_id id = 1; id < printer->model->processes.count; id++)
        if (report_covers(printer->model, options->pid, id))
            VEC_PUSH(&order, printer->model->processes.items[id]);
    VEC_SORT(&order, compare_processes);
    table_add(&printer->table, "pid\ttime\tCPU\theap\tRSS\tcommand");
    for (size_t i = 0; i < order.count && i < options->top; i++)
        add_process(printer, &order.items[i]);
    if (order.count > options->top)
        table_add(&printer->table, "\t\t\t\t\tand %s more", COUNT(order.count - options->top));
    table_print(&printer->table, printer->page, "Processes, with their peaks");
    VEC_FREE(&order);
}

void report_print_text(struct report *report, const struct page *page)
{
    struct printer printer = {report,
                              report->model,
                              page,
                              overview_of(report->model, report->options.pid),
                              {.model = report->model}};
    print_head(&printer);
    if (!report->options.top)
        return;
    print_blocked(&printer);
    ranks_print(report, page);
    zones_print(report, page);
    captures_print(report, page);
    print_heap(&printer);
    print_files(&printer);
    print_call_sites(&printer, CATEGORY_IO, "I/O by call site");
    print_locks(&printer);
    print_call_sites(&printer, CATEGORY_LOCK, "Lock waits by holder");
    print_call_sites(&printer, CATEGORY_WAIT, "Other waits (idle threads count too)");
    print_processes(&printer);
}
