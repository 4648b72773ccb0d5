#include "export/model/totals.h"

#include "symbolize/base/memory.h"

static bool is_within(const struct heap_flow *part, const struct heap_flow *whole)
{
    return part->freed_bytes <= part->allocated_bytes && part->frees <= part->allocations &&
           part->allocated_bytes <= whole->allocated_bytes &&
           part->allocations <= whole->allocations && part->freed_bytes <= whole->freed_bytes &&
           part->frees <= whole->frees;
}

bool heap_site_is_possible(const void *row)
{
    const struct model_heap_site *site = row;
    return is_within(&site->at_peak, &site->at_end) && is_within(&site->at_end, &site->at_end);
}

struct search {
    const struct model_table *table;
    const struct totals *totals;
    const void *row;
};

/* An id in an index is a row's place, plus one. */
static bool has_keys(const void *context, uint32_t id)
{
    const struct search *search = context;
    return row_keys_equal(search->table->fields, search->row,
                          table_row(search->table, search->totals, id - 1));
}

const struct model_table *totals_table(size_t vec_offset)
{
    const struct model_table *table = totals_tables;
    while (table->offset != vec_offset)
        table++;
    return table;
}

void *totals_add(struct totals *totals, size_t vec_offset, const void *row)
{
    const struct model_table *table = totals_table(vec_offset);
    if (!totals->indexes)
        totals->indexes = xcalloc(TOTALS_TABLES, sizeof *totals->indexes);
    struct index *index = &totals->indexes[table - totals_tables];
    while (index->count < table_rows(table, totals)->count) /* these were pushed */
        index_add(index, row_key_hash(table->fields, table_row(table, totals, index->count)),
                  index->count + 1);

    uint64_t hash = row_key_hash(table->fields, row);
    uint32_t id = index_find(index, hash, has_keys, &(struct search){table, totals, row});
    if (!id) {
        index_add(index, hash, index->count + 1);
        return table_push(table, totals, row);
    }
    void *sum = table_row(table, totals, id - 1);
    struct any_row before;
    memcpy(&before, sum, table->row_bytes);
    row_add(table->fields, sum, row);
    /* The numbers in a damaged file can make a sum wrap around. */
    return !table->is_possible || table->is_possible(sum) ? sum
                                                          : memcpy(sum, &before, table->row_bytes);
}

void totals_add_all(struct totals *to, const struct totals *from, const struct remapping *remapping)
{
    for (const struct model_table *table = totals_tables; table < totals_tables + TOTALS_TABLES;
         table++)
        for (size_t place = 0; place < table_rows(table, from)->count; place++) {
            struct any_row row;
            memcpy(&row, table_row(table, from, place), table->row_bytes);
            if (row_remap(table->fields, &row, remapping))
                totals_add(to, table->offset, &row);
        }
}

static void forget_keys(struct totals *totals)
{
    for (size_t i = 0; totals->indexes && i < TOTALS_TABLES; i++)
        index_free(&totals->indexes[i]);
    free(totals->indexes);
    totals->indexes = NULL;
}

/* No table grows, so each row has been read before its place is written. */
void totals_remap(struct totals *totals, const struct remapping *remapping)
{
    forget_keys(totals);
    struct totals old = *totals;
    for (size_t i = 0; i < TOTALS_TABLES; i++)
        table_rows(&totals_tables[i], totals)->count = 0;
    totals_add_all(totals, &old, remapping);
}

void totals_free(struct totals *totals)
{
    forget_keys(totals);
    for (size_t i = 0; i < TOTALS_TABLES; i++)
        VEC_FREE(table_rows(&totals_tables[i], totals));
}
