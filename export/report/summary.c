#include "export/report/summary.h"

#include <stdarg.h>

#include "export/base/memory.h"
#include "export/base/terminal.h"
#include "export/base/units.h"
#include "export/report/rollup.h"

__attribute__((format(printf, 2, 3))) static void say(FILE *out, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *line = xvasprintf(format, values);
    va_end(values);
    fputs("libtrace: ", out);
    terminal_put(line, out);
    fputc('\n', out);
    free(line);
}

static void say_totals(const struct model *model, FILE *out)
{
    struct model_heap heap = {0};
    for (process_id id = 1; id < model->processes.count; id++) {
        const struct model_heap *own = &model->processes.items[id].heap;
        heap.allocations += own->allocations;
        heap.leaked_bytes += own->leaked_bytes;
        heap.peak_bytes = own->peak_bytes > heap.peak_bytes ? own->peak_bytes : heap.peak_bytes;
        heap.estimated |= own->estimated;
    }
    const char *about = heap.estimated ? "~" : "";
    say(out, "heap: %s allocations, peak %s%s, %s%s live at exit", COUNT(heap.allocations), about,
        BYTES(heap.peak_bytes), about, BYTES(heap.leaked_bytes));

    struct rollup rollup;
    rollup_build(model, &rollup);
    const struct process_rollup *all = &rollup.processes.items[0];
    say(out, "read %s, wrote %s; waited %s for locks", BYTES(all->io.read_bytes),
        BYTES(all->io.written_bytes), DURATION(all->lock_waits.total_ns));
    rollup_free(&rollup);
}

void summary_write(const struct model *model, const char *trace_path, FILE *out)
{
    say_totals(model, out);
    const struct model_process *root = &model->processes.items[model->processes.count > 1];
    if (root->end == END_SIGNAL)
        say(out, "the program was killed by signal %d", root->end_code);
    else if (root->end == END_ABRUPT)
        say(out, "the program ended abruptly");
    if (model->run.lost_events || model->run.lost_stacks)
        say(out, "lost %s timeline events and %s stacks", COUNT(model->run.lost_events),
            COUNT(model->run.lost_stacks));
    for (size_t i = 0; i < model->notes.count && i < 3; i++)
        say(out, "%s", model_string(model, model->notes.items[i].message));
    if (trace_path)
        say(out, "trace: %s", trace_path);
}
