/* A diff as text, as JSON and as a verdict. */
#include <math.h>

#include "export/base/json.h"
#include "export/base/units.h"
#include "export/model/model_json.h"
#include "export/report/diff.h"
#include "symbolize/base/memory.h"

static const struct {
    const char *key, *name;
} groups[SUM_BY_KINDS] = {[BY_SITE] = {"sites", "function"},
                          [BY_FILE] = {"files", "path"},
                          [BY_LOCK] = {"locks", "lock"}};

/* One measure of one row. */
struct cell {
    const struct diff_row *row;
    const struct measure *measure;
    uint64_t before, after;
    double change;
    bool is_estimate;
};

static bool is_comparable(const struct diff *diff, const struct measure *measure)
{
    enum source_need needs = sources[measure->source].needs;
    return !(diff->is_range && measure->diff.needs_whole_run) &&
           !(needs == NEEDS_SCAN && diff->unscanned) &&
           !(needs == NEEDS_SAMPLES && diff->unsampled);
}

static struct cell cell_of(const struct diff *diff, const struct diff_row *row,
                           const struct measure *measure)
{
    if (!is_comparable(diff, measure))
        return (struct cell){.row = row, .measure = measure};
    const uint64_t *values = row->values[measure - diff->measures.items];
    bool exact =
        !source_is_heap(measure->source) || (row->group == BY_RUN && measure->diff.total_is_exact);
    /* Where one run counted every block, the other may have had no sample to show that it did not.
     */
    bool only_one_sampled =
        !diff->sample_interval_bytes[DIFF_BEFORE] != !diff->sample_interval_bytes[DIFF_AFTER];
    return (struct cell){row,
                         measure,
                         values[DIFF_BEFORE],
                         values[DIFF_AFTER],
                         (double)values[DIFF_AFTER] - (double)values[DIFF_BEFORE],
                         (row->estimated || only_one_sampled) && !exact};
}

/* How far two runs of the same work can differ: three standard deviations of the sampling. Large
 * blocks are exact, so this errs on the high side. */
static double chance_of(const struct diff *diff, struct cell cell)
{
    if (!cell.is_estimate)
        return (double)cell.measure->diff.jitter;
    double mean = ((double)cell.before + (double)cell.after) / 2, variance = 0;
    double allocated_bytes = (double)cell.row->allocated_bytes / 2;
    for (enum diff_side side = DIFF_BEFORE; side < DIFF_SIDES; side++) {
        /* What one sample stands for: the interval, or as many blocks as have so many bytes. */
        double interval_bytes = (double)diff->sample_interval_bytes[side];
        double sample = cell.measure->weight.unit == UNIT_COUNT
                            ? interval_bytes * mean / fmax(allocated_bytes, 1)
                            : interval_bytes;
        variance += mean * sample;
    }
    return 3 * sqrt(variance);
}

typedef VEC(struct cell) change_list;

static int compare_changes(const void *left, const void *right)
{
    const struct cell *a = left, *b = right;
    int order = COMPARE(fabs(b->change), fabs(a->change));
    return order ? order : COMPARE(a->row, b->row);
}

static change_list largest_changes(const struct diff *diff, enum sum_by group,
                                   const struct measure *measure, size_t top)
{
    change_list changes = {0};
    VEC_EACH (row, &diff->rows) {
        struct cell cell = cell_of(diff, row, measure);
        if (row->group == group &&
            fabs(cell.change) > (cell.is_estimate ? chance_of(diff, cell) : 0))
            VEC_PUSH(&changes, cell);
    }
    VEC_SORT(&changes, compare_changes);
    changes.count = changes.count < top ? changes.count : top;
    return changes;
}

static void add_change(struct table *table, struct cell cell, const char *name)
{
    enum unit unit = cell.measure->weight.unit;
    bool fell = cell.after < cell.before;
    char share[32] = "new";
    if (cell.before)
        snprintf(share, sizeof share, "%+.0f%%", 100 * cell.change / (double)cell.before);
    table_add(table, "%s%s%s\t%s\t%s\t%s\t%s", cell.is_estimate ? "~" : "", fell ? "-" : "+",
              phrase_in(unit, fell ? cell.before - cell.after : cell.after - cell.before).text,
              share, phrase_in(unit, cell.before).text, phrase_in(unit, cell.after).text, name);
}

/* The caller frees it. */
static char *label_of(const struct diff *diff, struct cell cell)
{
    const struct diff_row *row = cell.row;
    bool shows_place = source_is_heap(cell.measure->source) || !row->name || row->shares_name;
    const char *text = model_string(&diff->names, shows_place ? row->place : row->name);
    return row->shares_name && row->module
               ? xasprintf("%s [%s]", text, lbasename(model_string(&diff->names, row->module)))
               : xstrdup(text);
}

static void print_changes(const struct diff *diff, enum sum_by group, const struct measure *measure,
                          size_t top, const struct page *page)
{
    struct table table = {0};
    change_list changes = largest_changes(diff, group, measure, top);
    table_add(&table, "change\t\tbefore\tafter\t%s", groups[group].name);
    VEC_EACH (change, &changes) {
        char *label = label_of(diff, *change);
        add_change(&table, *change, label);
        free(label);
    }
    char *title = xasprintf("By %s: %s", groups[group].name, measure->diff.title);
    table_print(&table, page, title);
    free(title);
    VEC_FREE(&changes);
}

void diff_print_text(const struct diff *diff, size_t top, const struct page *page)
{
    struct table table = {0};
    table_add(&table, "change\t\tbefore\tafter\ttotal");
    size_t compared = 0;
    VEC_EACH (measure, &diff->measures) {
        compared += is_comparable(diff, measure);
        if (cell_of(diff, diff->rows.items, measure).change != 0)
            add_change(&table, cell_of(diff, diff->rows.items, measure), measure->diff.title);
    }
    page_line(page, 0, TONE_STRONG, "%zu of %zu totals changed.", table.rows.count - 1, compared);
    if (diff->partial)
        page_line(page, 0, TONE_CAUTION, "This diff is partial: a trace was damaged.");
    if (diff->is_range)
        page_line(page, 0, TONE_PLAIN,
                  "The heap, mappings and open descriptors cannot be narrowed to a range, and are "
                  "left out.");
    else if (diff->heap_unseen)
        page_line(page, 0, TONE_CAUTION, "Not all of the heap was recorded.");
    if (diff->unscanned && !diff->is_range)
        page_line(page, 0, TONE_PLAIN,
                  "What is lost is left out, since a process was not scanned: %s.",
                  diff->unscanned);
    table_print(&table, page, "Totals");
    VEC_EACH (measure, &diff->measures)
        for (enum sum_by group = BY_SITE; group < SUM_BY_KINDS; group++)
            print_changes(diff, group, measure, top, page);
}

static void put_measures(struct json *json, const struct diff *diff, const struct diff_row *row)
{
    json_bool(json, "estimated", row->estimated);
    VEC_EACH (measure, &diff->measures) {
        const uint64_t *values = row->values[measure - diff->measures.items];
        if (row->group != BY_RUN && !values[DIFF_BEFORE] && !values[DIFF_AFTER])
            continue;
        if (!is_comparable(diff, measure)) {
            json_string(json, measure->diff.name, NULL);
            continue;
        }
        json_object(json, measure->diff.name);
        json_unsigned(json, "before", values[DIFF_BEFORE]);
        json_unsigned(json, "after", values[DIFF_AFTER]);
        json_signed(json, "change", (int64_t)(values[DIFF_AFTER] - values[DIFF_BEFORE]));
        json_end(json);
    }
}

static void put_group(struct json *json, const struct diff *diff, enum sum_by group, size_t top)
{
    struct map shown = {0};
    json_array(json, groups[group].key);
    VEC_EACH (measure, &diff->measures) {
        change_list changes = largest_changes(diff, group, measure, top);
        VEC_EACH (change, &changes) {
            if ((*map_slot(&shown, change->row - diff->rows.items))++)
                continue;
            json_object(json, NULL);
            json_string(json, groups[group].name, model_string(&diff->names, change->row->name));
            if (group == BY_SITE) {
                model_json_string(json, "source", &diff->names, change->row->file);
                model_json_string(json, "module", &diff->names, change->row->module);
            }
            put_measures(json, diff, change->row);
            json_end(json);
        }
        VEC_FREE(&changes);
    }
    json_end(json);
    map_free(&shown);
}

void diff_print_json(const struct diff *diff, size_t top, FILE *out)
{
    struct json json = {.out = out, .line_depth = 2};
    json_object(&json, NULL);
    json_unsigned(&json, "schema", 1);
    json_bool(&json, "partial", diff->partial);
    json_object(&json, "totals");
    put_measures(&json, diff, diff->rows.items);
    json_end(&json);
    for (enum sum_by group = BY_SITE; group < SUM_BY_KINDS; group++)
        put_group(&json, diff, group, top);
    json_finish(&json);
}

/* Only the functions whose blocks were sampled make a total uncertain. */
static double chance_of_total(const struct diff *diff, struct cell total)
{
    double variance = 0;
    VEC_EACH (row, &diff->rows)
        if (row->group == BY_SITE)
            variance += pow(chance_of(diff, cell_of(diff, row, total.measure)), 2);
    return total.is_estimate ? sqrt(variance) : chance_of(diff, total);
}

char *diff_excess(const struct diff *diff, double percent)
{
    VEC_EACH (measure, &diff->measures) {
        struct cell total = cell_of(diff, diff->rows.items, measure);
        if (total.change > (double)total.before * percent / 100 &&
            total.change > chance_of_total(diff, total))
            return xasprintf("%s went from %s to %s", measure->diff.title,
                             phrase_in(measure->weight.unit, total.before).text,
                             phrase_in(measure->weight.unit, total.after).text);
    }
    return NULL;
}
