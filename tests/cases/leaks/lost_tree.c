// about: A document of 500 nodes that point at each other is dropped whole. One finding covers it, and names its root.
// exit: 0
// finding: leak parse_document
// report: [.findings[] | select(.kind == "leak")] | length => 1
// report: .processes[0].heap.unreachable_bytes => 32200
#include "tests/cases/case.h"

struct node {
    struct node *parent, *next;
    char text[48];
};
struct document {
    struct node *first;
    char title[192];
};

NOINLINE struct node *read_element(struct node *previous)
{
    struct node *node = calloc(1, sizeof *node);
    if ((node->parent = previous))
        previous->next = node;
    return node;
}

NOINLINE int parse_document(void)
{
    struct document *volatile document = calloc(1, sizeof *document);
    struct node *last = document->first = read_element(NULL);
    for (int i = 1; i < 500; i++)
        last = read_element(last);
    return last->parent != NULL;
}

int main(void)
{
    return !parse_document();
}
