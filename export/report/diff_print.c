/* A diff as text, as JSON and as a verdict. */
#include <math.h>

#include "export/base/json.h"
#include "export/base/units.h"
#include "export/report/diff.h"
#include "symbolize/base/memory.h"

enum { SAMPLE_BYTES = 32 * 1024, LOCK_JITTER_NS = 20000000 };

static const struct measure_spec {
    const char *key, *title;
    struct phrase (*phrase)(uint64_t);
} specs[DIFF_MEASURES] = {
    [DIFF_LEAKED_BYTES] = {"leaked_bytes", "heap live at the end", phrase_bytes},
    [DIFF_PEAK_BYTES] = {"peak_bytes", "heap at its peak", phrase_bytes},
    [DIFF_ALLOCATED_BYTES] = {"allocated_bytes", "bytes allocated", phrase_bytes},
    [DIFF_ALLOCATIONS] = {"allocations", "allocations", phrase_count},
    [DIFF_MAPPED_BYTES] = {"mapped_bytes", "mapped at the end", phrase_bytes},
    [DIFF_OPEN_DESCRIPTORS] = {"still_open", "descriptors left open", phrase_count},
    [DIFF_IO_CALLS] = {"io_calls", "I/O calls", phrase_count},
    [DIFF_READ_BYTES] = {"read_bytes", "bytes read", phrase_bytes},
    [DIFF_WRITTEN_BYTES] = {"written_bytes", "bytes written", phrase_bytes},
    [DIFF_LOCK_WAIT_NS] = {"wait_ns", "lock waits", phrase_duration},
};

static const struct {
    const char *key, *name;
} groups[DIFF_GROUPS] = {[DIFF_SITE] = {"sites", "function"},
                         [DIFF_FILE] = {"files", "path"},
                         [DIFF_LOCK] = {"locks", "lock"}};

static double change_of(const struct diff_row *row, enum diff_measure measure)
{
    return (double)row->values[measure][DIFF_AFTER] - (double)row->values[measure][DIFF_BEFORE];
}

/* The totals of allocations are counted, even where blocks were sampled. */
static bool is_estimate(const struct diff_row *row, enum diff_measure measure)
{
    return row->estimated &&
           measure <= (row->group == DIFF_TOTAL ? DIFF_PEAK_BYTES : DIFF_ALLOCATIONS);
}

/* How far two runs of the same work can differ: three standard deviations of the sampling. Large
 * blocks are exact, so this errs on the high side. */
static double chance_of(const struct diff_row *row, enum diff_measure measure)
{
    if (measure == DIFF_LOCK_WAIT_NS)
        return LOCK_JITTER_NS;
    if (!is_estimate(row, measure))
        return 0;
    if (measure == DIFF_ALLOCATIONS) {
        const uint64_t *bytes = row->values[DIFF_ALLOCATED_BYTES], *counts = row->values[measure];
        double samples = ((double)bytes[DIFF_BEFORE] + (double)bytes[DIFF_AFTER]) / SAMPLE_BYTES;
        return 3 * ((double)counts[DIFF_BEFORE] + (double)counts[DIFF_AFTER]) / sqrt(samples + 1);
    }
    const uint64_t *values = row->values[measure];
    return 3 * sqrt(((double)values[DIFF_BEFORE] + (double)values[DIFF_AFTER]) * SAMPLE_BYTES);
}

struct change {
    const struct diff_row *row;
    double size;
};

typedef VEC(struct change) change_list;

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    return a->size != b->size ? COMPARE(b->size, a->size) : COMPARE(a->row, b->row);
}

static change_list largest_changes(const struct diff *diff, enum diff_group group,
                                   enum diff_measure measure, size_t top)
{
    change_list changes = {0};
    VEC_EACH (row, &diff->rows) {
        double size = fabs(change_of(row, measure));
        if (row->group == group && size > (is_estimate(row, measure) ? chance_of(row, measure) : 0))
            VEC_PUSH(&changes, (struct change){row, size});
    }
    VEC_SORT(&changes, compare_changes);
    changes.count = changes.count < top ? changes.count : top;
    return changes;
}

static void add_change(struct table *table, const struct diff_row *row, enum diff_measure measure,
                       const char *name)
{
    const struct measure_spec *spec = &specs[measure];
    uint64_t before = row->values[measure][DIFF_BEFORE], after = row->values[measure][DIFF_AFTER];
    const char *about = is_estimate(row, measure) ? "~" : "", *sign = after < before ? "-" : "+";
    char share[32] = "new";
    if (before)
        snprintf(share, sizeof share, "%+.0f%%", 100 * change_of(row, measure) / (double)before);
    table_add(table, "%s%s%s\t%s\t%s\t%s\t%s", about, sign,
              spec->phrase(after < before ? before - after : after - before).text, share,
              spec->phrase(before).text, spec->phrase(after).text, name);
}

static void print_changes(const struct diff *diff, enum diff_group group, enum diff_measure measure,
                          size_t top, const struct page *page)
{
    struct table table = {0};
    change_list changes = largest_changes(diff, group, measure, top);
    table_add(&table, "change\t\tbefore\tafter\t%s", groups[group].name);
    VEC_EACH (change, &changes)
        add_change(&table, change->row, measure,
                   model_string(&diff->names, measure <= DIFF_ALLOCATIONS || !change->row->name
                                                  ? change->row->place
                                                  : change->row->name));
    char *title = xasprintf("By %s: %s", groups[group].name, specs[measure].title);
    table_print(&table, page, title);
    free(title);
    VEC_FREE(&changes);
}

void diff_print_text(const struct diff *diff, size_t top, const struct page *page)
{
    struct table table = {0};
    table_add(&table, "change\t\tbefore\tafter\ttotal");
    for (enum diff_measure measure = 0; measure < DIFF_MEASURES; measure++)
        if (change_of(diff->rows.items, measure) != 0)
            add_change(&table, diff->rows.items, measure, specs[measure].title);
    page_line(page, 0, TONE_STRONG, "%zu of %d totals changed.", table.rows.count - 1,
              DIFF_MEASURES);
    if (diff->partial)
        page_line(page, 0, TONE_CAUTION, "This diff is partial: a trace was damaged.");
    if (diff->heap_unseen)
        page_line(page, 0, TONE_CAUTION, "Not all of the heap was recorded.");
    table_print(&table, page, "Totals");
    for (enum diff_measure measure = 0; measure < DIFF_MEASURES; measure++)
        for (enum diff_group group = DIFF_SITE; group < DIFF_GROUPS; group++)
            print_changes(diff, group, measure, top, page);
}

static void put_measures(struct json *json, const struct diff_row *row)
{
    json_bool(json, "estimated", row->estimated);
    for (enum diff_measure measure = 0; measure < DIFF_MEASURES; measure++) {
        const uint64_t *values = row->values[measure];
        if (row->group != DIFF_TOTAL && !values[DIFF_BEFORE] && !values[DIFF_AFTER])
            continue;
        json_object(json, specs[measure].key);
        json_unsigned(json, "before", values[DIFF_BEFORE]);
        json_unsigned(json, "after", values[DIFF_AFTER]);
        json_signed(json, "change", (int64_t)(values[DIFF_AFTER] - values[DIFF_BEFORE]));
        json_end(json);
    }
}

static void put_group(struct json *json, const struct diff *diff, enum diff_group group, size_t top)
{
    struct map shown = {0};
    json_array(json, groups[group].key);
    for (enum diff_measure measure = 0; measure < DIFF_MEASURES; measure++) {
        change_list changes = largest_changes(diff, group, measure, top);
        VEC_EACH (change, &changes) {
            if ((*map_slot(&shown, change->row->name))++)
                continue;
            json_object(json, NULL);
            json_string(json, groups[group].name, model_string(&diff->names, change->row->name));
            put_measures(json, change->row);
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
    put_measures(&json, diff->rows.items);
    json_end(&json);
    for (enum diff_group group = DIFF_SITE; group < DIFF_GROUPS; group++)
        put_group(&json, diff, group, top);
    json_finish(&json);
}

/* Only the functions whose blocks were sampled make a total uncertain. */
static double chance_of_total(const struct diff *diff, enum diff_measure measure)
{
    if (!is_estimate(diff->rows.items, measure))
        return chance_of(diff->rows.items, measure);
    double variance = 0;
    VEC_EACH (row, &diff->rows)
        if (row->group == DIFF_SITE)
            variance += pow(chance_of(row, measure), 2);
    return sqrt(variance);
}

char *diff_excess(const struct diff *diff, double percent)
{
    const struct diff_row *totals = diff->rows.items;
    for (enum diff_measure measure = 0; measure < DIFF_MEASURES; measure++) {
        const uint64_t *values = totals->values[measure];
        double change = change_of(totals, measure);
        if (change > (double)values[DIFF_BEFORE] * percent / 100 &&
            change > chance_of_total(diff, measure))
            return xasprintf("%s went from %s to %s", specs[measure].title,
                             specs[measure].phrase(values[DIFF_BEFORE]).text,
                             specs[measure].phrase(values[DIFF_AFTER]).text);
    }
    return NULL;
}
