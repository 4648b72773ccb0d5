// about: A server keeps 300 MB in blocks of 64 bytes, and loses one block. Is it scanned at exit, by default?
// slow: Its verdict rests on the time that the scan takes.
// exit: 0
// report: .processes[0].heap.not_scanned => null
// report: .findings[] | select(.kind == "leak") | .function, .bytes => reload_config 70000
// truth: reload_config drops its only pointer. Every entry can be reached from the table.
#include <poll.h>

#include "tests/cases/case.h"

enum { ENTRIES = (300 << 20) / 64, BUCKETS = 1 << 16 };
struct entry {
    struct entry *next;
    long key, value[6];
} * table[BUCKETS];

NOINLINE void insert(long key)
{
    struct entry *entry = malloc(sizeof *entry), **bucket = &table[key % BUCKETS];
    CHECK(entry);
    *entry = (struct entry){.next = *bucket, .key = key};
    *bucket = entry;
}

NOINLINE void reload_config(void)
{
    sink = calloc(1, 70000), sink = NULL;
}

int main(void)
{
    for (long key = 0; key < ENTRIES; key++)
        insert(key);
    for (int turn = 0; turn < 100; turn++) {
        poll(NULL, 0, 10);
        if (turn == 50)
            reload_config();
        churn(10);
    }
}
