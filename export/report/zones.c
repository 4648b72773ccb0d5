/* The zones that the program marked, summed over its processes. */
#include "export/base/units.h"
#include "export/model/model_json.h"
#include "export/report/sections.h"
#include "symbolize/base/memory.h"

static int compare_places(const void *left, const void *right)
{
    const struct model_zone *a = left, *b = right;
    if (a->name != b->name)
        return COMPARE(a->name, b->name);
    if (a->file != b->file)
        return COMPARE(a->file, b->file);
    return a->line != b->line ? COMPARE(a->line, b->line) : COMPARE(a->function, b->function);
}

static int compare_times(const void *left, const void *right)
{
    const struct model_zone *a = left, *b = right;
    return a->total_ns != b->total_ns ? COMPARE(b->total_ns, a->total_ns) : compare_places(a, b);
}

/* One for each name and place, most time first. */
static struct totals sum_zones(const struct report *report)
{
    struct totals sums = {0};
    VEC_EACH (own, &report->model->totals.zones) {
        struct model_zone zone = *own;
        zone.process = 0;
        TOTALS_ADD(&sums, zones, &zone);
    }
    VEC_SORT(&sums.zones, compare_times);
    return sums;
}

/* With its tab; the cell is blank if the zone counts no work. */
static struct phrase rate_cell(const struct model_zone *zone)
{
    static const char *const prefixes[] = {"", " k", " M", " G", " T", " P", " E"};
    struct phrase cell = {"\t"};
    if (!zone->flops || !zone->total_ns)
        return cell;
    double rate = (double)zone->flops * 1e9 / (double)zone->total_ns;
    size_t power = 0;
    while (rate >= 999.5 && power + 1 < ARRAY_SIZE(prefixes)) {
        rate /= 1000;
        power++;
    }
    snprintf(cell.text, sizeof cell.text, "%.3g%s\t", rate, prefixes[power]);
    return cell;
}

void zones_print(const struct report *report, const struct page *page)
{
    const struct model *model = report->model;
    struct totals sums = sum_zones(report);
    size_t shown = report_list_rows(report, sums.zones.count);
    bool rates = false;
    for (size_t i = 0; i < shown; i++)
        rates |= sums.zones.items[i].flops > 0;
    struct table table = {0};
    table_add(&table, "total\tself\tcount\t%szone", rates ? "FLOP/s\t" : "");
    for (size_t i = 0; i < shown; i++) {
        const struct model_zone *zone = &sums.zones.items[i];
        char *place = zone->file ? xasprintf(" (%s:%u)", lbasename(model_string(model, zone->file)),
                                             zone->line)
                                 : NULL;
        table_add(&table, "%s\t%s\t%s\t%s%s%s", DURATION(zone->total_ns), DURATION(zone->self_ns),
                  COUNT(zone->count), rates ? rate_cell(zone).text : "",
                  model_string(model, zone->name), place ? place : "");
        free(place);
    }
    if (shown < sums.zones.count)
        table_add(&table, "\t\t\t%sand %s more", rates ? "\t" : "",
                  COUNT(sums.zones.count - shown));
    table_print(&table, page, "Zones");
    totals_free(&sums);
}

void zones_put_json(const struct report *report, struct json *json)
{
    const struct model *model = report->model;
    struct totals sums = sum_zones(report);
    json_array(json, "zones");
    VEC_EACH (zone, &sums.zones) {
        json_object(json, NULL);
        json_string(json, "name", model_string(model, zone->name));
        model_json_place(json, model, zone->function, zone->file, zone->line);
        json_unsigned(json, "count", zone->count);
        json_unsigned(json, "total_ns", zone->total_ns);
        json_unsigned(json, "self_ns", zone->self_ns);
        json_unsigned(json, "max_ns", zone->max_ns);
        json_unsigned(json, "flops", zone->flops);
        json_end(json);
    }
    json_end(json);
    totals_free(&sums);
}
