// about: With glibc's huge-page tunable, malloc takes its main heap from mmap and not from brk. Twelve reports are lost in it.
// exit: 0
// env: GLIBC_TUNABLES=glibc.malloc.hugetlb=2
// note: The machine needs no reserved huge pages; glibc then maps ordinary ones.
// report: .top.unreachable[0].function => format_report
// report: .processes[0].heap.unreachable_bytes => 84000
#include <string.h>

#include "tests/cases/case.h"

static void *volatile tiles[120];

NOINLINE void format_report(void)
{
    sink = memset(malloc(7000), 'r', 7000);
    sink = NULL;
}

int main(void)
{
    for (int i = 0; i < 120; i++) {
        tiles[i] = malloc(60000);
        if (i % 10 == 5)
            format_report();
    }
}
