// about: This mail router's memory creeps up. Everything allocates through three layers, one of them inlined, with names that say nothing.
// exit: 0
// finding: growth note_bounce
// truth: it drops 15000 labels of 120 B, through label, obtain and provision.
// decoys: route_letter makes 60 times as many labels, and frees them; load_aliases keeps 3 MiB from the start.
#include <string.h>

#include "tests/cases/case.h"

NOINLINE void *provision(size_t bytes)
{
    void *block = malloc(bytes);
    CHECK(block);
    return block;
}

static inline void *obtain(size_t bytes)
{
    return memset(provision(bytes), 0, bytes);
}

NOINLINE char *label(long id)
{
    char *text = obtain(120);
    snprintf(text, 120, "letter %ld", id);
    return text;
}

void *aliases;

NOINLINE void load_aliases(void)
{
    aliases = obtain(3 << 20);
}

NOINLINE size_t route_letter(long id)
{
    char *text = label(id);
    size_t length = strlen(text);
    free(text);
    return length;
}

NOINLINE void note_bounce(long id)
{
    sink = label(id);
}

int main(void)
{
    size_t sum = 0;
    load_aliases();
    for (long id = 0; id < 900000; id++) {
        sum += route_letter(id);
        if (id % 60 == 0)
            note_bounce(id);
    }
    printf("%zu\n", sum);
}
