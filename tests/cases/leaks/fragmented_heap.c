// about: 200 MB of records are freed but for every fiftieth. RSS stays high because malloc keeps the holes.
// exit: 0
// env: LIBTRACE_LEAKS=all
// report: .processes[0].heap.allocator_free_bytes / 1e6 | . > 170 and . < 215 => true
#include <string.h>

#include "tests/cases/case.h"

static void *records[200000];

int main(void)
{
    for (int i = 0; i < 200000; i++)
        memset(records[i] = malloc(1000), 1, 1000);
    for (int i = 0; i < 200000; i++)
        if (i % 50)
            free(records[i]), records[i] = NULL;
    sink = records;
}
