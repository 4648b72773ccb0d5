// about: This directory service keeps a record of every visitor, and most of the bytes come from a helper.
// exit: 0
// finding: growth register_visitor
// truth: it keeps 12000 records of 100 B, each with a 900 B portrait from sketch_portrait.
// decoys: sketch_portrait has no other caller; serve, which calls them both, holds a buffer meanwhile.
#include "tests/cases/case.h"

struct visitor {
    struct visitor *next;
    char *portrait, name[84];
} * visitors;

NOINLINE char *sketch_portrait(void)
{
    char *portrait = calloc(30, 30);
    CHECK(portrait);
    return portrait;
}

NOINLINE void register_visitor(void)
{
    struct visitor *visitor = malloc(sizeof *visitor);
    CHECK(visitor);
    *visitor = (struct visitor){visitors, sketch_portrait(), "guest"};
    visitors = visitor;
}

NOINLINE void serve(int request)
{
    void *buffer = sink = malloc(100000);
    register_visitor();
    if (request % 100 == 0)
        usleep(1000);
    free(buffer);
}

int main(void)
{
    for (int request = 0; request < 12000; request++)
        serve(request);
}
