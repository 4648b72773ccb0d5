// about: Building a list of 25,000 items takes a second. Which function is slow?
// exit: 0
// env: LIBTRACE_CPU=1
// finding: none
// report: .top.cpu[0].function => add_entry
// truth: add_entry walks the whole list each time. It makes no call but one malloc.
#include "tests/cases/compute.h"

struct entry {
    struct entry *next;
    long value;
} * entries;

NOINLINE void add_entry(long value)
{
    struct entry **end = &entries;
    while (*end)
        end = &(*end)->next;
    CHECK(*end = calloc(1, sizeof **end));
    (*end)->value = value;
}

int main(void)
{
    for (long i = 0; i < 25000; i++)
        add_entry(i);
    long sum = 0;
    for (struct entry *next; entries; entries = next) {
        sum += entries->value;
        next = entries->next;
        free(entries);
    }
    printf("%ld\n", sum);
}
