/* The few kinds of block that the manual is made of, in Markdown and in man's roff.
 * In any text, `backquotes` mark what is typed literally. */
#pragma once

#include <stddef.h>
#include <stdio.h>

struct markup {
    void (*heading)(int level, const char *text, FILE *out); /* 1 or 2 */
    void (*paragraph)(const char *text, FILE *out);
    void (*literal)(const char *line, FILE *out);
    /* Lists end with NULL. A row has a cell for each column, and its first names the row. */
    void (*table)(const char *const *columns, FILE *out);
    void (*row)(const char *const *columns, const char *const *cells, FILE *out);
};

extern const struct markup markup_markdown, markup_roff;
