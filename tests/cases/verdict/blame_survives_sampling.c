// about: A long run loses a string for each row. Is the same function named as in a short run?
// exit: 0
// report: .findings[0].function => set_title
// truth: set_title drops the old title. remember is only a helper, and its other callers lose next to nothing.
// decoys: define_column loses two bytes at the start, through the same helper.
// note: With -DROWS=10000 or LIBTRACE_EXACT=1, set_title is named.
#include "tests/cases/case.h"
#include <string.h>

#ifndef ROWS
#define ROWS 150000
#endif
char *columns[100], *title;

NOINLINE char *remember(const char *text)
{
    char *copy = strdup(text);
    CHECK(copy);
    return copy;
}

NOINLINE void define_column(int i, const char *name)
{
    columns[i] = remember(name);
}

NOINLINE void set_title(const char *text)
{
    title = remember(text);
}

int main(void)
{
    define_column(0, "x");
    for (int i = 0; i < 100; i++)
        define_column(i, "column");
    for (int row = 0; row < ROWS; row++)
        set_title("the title of the current row");
    puts(title);
}
