// about: This indexer is sometimes OOM-killed, although its heap is tiny.
// exit: 0
// finding: peak merge_runs
// truth: it maps and fills 96 MiB for a moment.
// decoys: main reserves 1 GiB of address space, and never touches it.
#include <string.h>
#include <sys/mman.h>

#include "tests/cases/case.h"

enum { SCRATCH = 96 << 20, ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS };

NOINLINE void merge_runs(void)
{
    char *scratch = mmap(NULL, SCRATCH, PROT_READ | PROT_WRITE, ANONYMOUS, -1, 0);
    CHECK(scratch != MAP_FAILED);
    sink = memset(scratch, 1, SCRATCH);
    CHECK(munmap(scratch, SCRATCH) == 0);
}

int main(void)
{
    CHECK(mmap(NULL, 1 << 30, PROT_NONE, ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED);
    for (int round = 0; round < 200; round++) {
        churn(10);
        if (round == 120)
            merge_runs();
        usleep(2000);
    }
}
