/* Headings, paragraphs and tables that fit a terminal. All text is cleaned of
 * control characters. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "export/analysis/base/trend.h"
#include "symbolize/base/vec.h"

enum tone { TONE_PLAIN, TONE_STRONG, TONE_FAINT, TONE_ALARM, TONE_CAUTION };

struct page {
    FILE *out;
    size_t width; /* 0 for no limit */
    bool colour, unicode;
};

/* Has a width on a terminal, or if COLUMNS is set. Has colour only on a terminal
 * without NO_COLOR. */
struct page page_for(FILE *out);

void page_put(const struct page *page, enum tone tone, const char *text);

/* Writes the rest of a line whose first `indent` columns are written, and wraps it to them. */
void page_wrap(const struct page *page, size_t indent, enum tone tone, const char *text);

/* One of several lines in a row. What wraps is indented, so that each one's start stands out. */
void page_item(const struct page *page, const char *text);

/* A wrapped line that is indented from its start. */
void page_line(const struct page *page, size_t indent, enum tone tone, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* The frames of a stack, one to a line, with a run of the runtime's frames cut to its outermost. */
void page_stack(const struct page *page, size_t indent, const struct model *model, stack_id stack);

struct sparkline {
    char text[2 + 3 * TREND_POINTS + 1];
};

/* Two spaces and a bar for each point; empty without Unicode. */
struct sparkline page_sparkline(const struct page *page, const struct trend *trend);

/* Cells are separated by tabs, and the first row names the columns. The last cell is free text,
 * which loses its middle if it does not fit; the others are aligned to the right. */
struct table {
    const struct model *model; /* for stacks */
    VEC(struct table_row {
        char *cells;
        stack_id stack; /* shown under the row; may be 0 */
    })
    rows;
};

struct table_row *table_add(struct table *table, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Prints it under a title unless it has only its first row, and empties it. */
void table_print(struct table *table, const struct page *page, const char *title);
