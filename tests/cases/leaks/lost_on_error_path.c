// about: A short command loses one buffer on an error path. Which function allocated it?
// exit: 0
// leak: load_section 3000
// finding: leak load_section
// truth: load_section returns early for the one bad section, and drops the only pointer to 3000 bytes.
// decoys: build_table keeps 1 MB until exit, which a global still points to.
#include <string.h>

#include "tests/cases/case.h"

char *table;

NOINLINE void build_table(void)
{
    CHECK(table = calloc(1 << 20, 1));
}

NOINLINE int is_valid(const char *text)
{
    return text[0] != 7;
}

NOINLINE int load_section(int id)
{
    char *text = malloc(3000);
    CHECK(text);
    memset(text, id, 3000);
    if (!is_valid(text))
        return -1;
    table[id] = text[1];
    free(text);
    return 0;
}

int main(void)
{
    build_table();
    int bad = 0;
    for (int id = 0; id < 50; id++)
        bad -= load_section(id);
    printf("%d bad\n", bad);
}
