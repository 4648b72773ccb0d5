#include "export/report/diff_rows.h"

/* The rows of one group and name. */
struct namesakes {
    const struct model *names;
    VEC(struct diff_row *) rows;
};

static size_t common_end_bytes(const char *a, const char *b)
{
    size_t in_a = strlen(a), in_b = strlen(b), common = 0;
    while (common < in_a && common < in_b && a[in_a - common - 1] == b[in_b - common - 1])
        common++;
    return common;
}

static size_t likeness(const struct model *names, const struct diff_row *a,
                       const struct diff_row *b)
{
    return common_end_bytes(model_string(names, a->file), model_string(names, b->file)) +
           common_end_bytes(model_string(names, a->module), model_string(names, b->module));
}

static bool is_only_in(const struct diff_row *row, enum diff_side side)
{
    return row->is_in[side] && !row->is_in[!side];
}

static struct diff_row *most_like(const struct namesakes *namesakes, const struct diff_row *row,
                                  enum diff_side side)
{
    struct diff_row *best = NULL;
    size_t most = 0;
    VEC_EACH (other, &namesakes->rows) {
        size_t score = is_only_in(*other, side) ? 1 + likeness(namesakes->names, row, *other) : 0;
        if (score > most) {
            most = score;
            best = *other;
        }
    }
    return best;
}

/* The earlier row is left in neither run. */
static void join(struct diff_row *before, struct diff_row *after)
{
    for (size_t i = 0; i < MAX_DIFF_MEASURES; i++)
        after->values[i][DIFF_BEFORE] = before->values[i][DIFF_BEFORE];
    after->allocated_bytes += before->allocated_bytes;
    after->estimated |= before->estimated;
    after->is_in[DIFF_BEFORE] = true;
    before->is_in[DIFF_BEFORE] = false;
}

static void pair_namesakes(const struct namesakes *namesakes)
{
    size_t count = namesakes->rows.count;
    for (size_t earlier_count = 0; count != earlier_count;) {
        earlier_count = count;
        VEC_EACH (after, &namesakes->rows) {
            struct diff_row *before =
                is_only_in(*after, DIFF_AFTER) ? most_like(namesakes, *after, DIFF_BEFORE) : NULL;
            if (before && most_like(namesakes, before, DIFF_AFTER) == *after) {
                join(before, *after);
                count--;
            }
        }
    }
    VEC_EACH (row, &namesakes->rows)
        (*row)->shares_name = count > 1;
}

void diff_rows_pair(diff_rows *rows, const struct model *names)
{
    VEC(struct namesakes) all = {0};
    struct map places = {0};
    VEC_EACH (row, rows) {
        struct namesakes *namesakes =
            VEC_AT_KEY(&all, &places, (uint64_t)row->name << 8 | row->group,
                       (struct namesakes){.names = names});
        VEC_PUSH(&namesakes->rows, row); /* NOLINT(bugprone-sizeof-expression): they are pointers */
    }
    VEC_EACH (namesakes, &all) {
        pair_namesakes(namesakes);
        VEC_FREE(&namesakes->rows);
    }
    VEC_KEEP_IF(row, rows, row->is_in[DIFF_BEFORE] || row->is_in[DIFF_AFTER]);
    VEC_FREE(&all);
    map_free(&places);
}
