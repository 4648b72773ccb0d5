// about: This command builds a tree of its input, prints one number and leaves the freeing to exit. Nothing is wrong.
// exit: 0
// finding: none
// decoys: its heap rises from start to end, and all of it is live at exit.
#include "tests/cases/case.h"

struct word {
    struct word *sides[2];
    unsigned key;
} * root;

NOINLINE int index_word(struct word **link, unsigned key)
{
    int depth = 0;
    for (; *link; depth++)
        link = &(*link)->sides[key > (*link)->key];
    CHECK((*link = calloc(1, sizeof **link)));
    (*link)->key = key;
    return depth;
}

int main(void)
{
    long sum = 0;
    for (unsigned i = 0, key = 1; i < 100000; i++)
        sum += index_word(&root, key = key * 1103515245 + 12345);
    printf("%ld\n", sum);
}
