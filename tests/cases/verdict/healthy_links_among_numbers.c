// about: Without PIE, records of times and hashes are linked through a member in their middle. None is lost.
// flags: -no-pie
// exit: 0
// report: .processes[0].heap.unreachable_bytes => 0
#include <time.h>

#include "tests/cases/case.h"

struct link {
    struct link *next;
};

struct record {
    long times[3], hashes[6];
    struct link link;
};

static struct link *volatile records, *volatile *volatile table;

static struct link *new_record(struct link *next)
{
    struct record *record = malloc(sizeof *record);
    CHECK(record);
    for (int i = 0; i < 6; i++)
        record->times[i / 2] = time(NULL), record->hashes[i] = random();
    record->link.next = next;
    return &record->link;
}

int main(void)
{
    CHECK(table = calloc(5000, sizeof *table));
    for (int i = 0; i < 5000; i++) {
        records = new_record(records);
        table[i] = i % 8 ? (struct link *)random() : new_record(NULL);
    }
}
