// about: Without PIE the heap has small addresses, and an index of offsets into a 2 GB file looks like pointers into every block.
// truth: All 20 headers are lost. None of them has a word that points at its start, save by rare chance.
// flags: -no-pie
// exit: 0
// finding: leak read_header
// report: .processes[0].heap.unreachable_bytes >= 126000 => true
#include "tests/cases/case.h"

static unsigned long *volatile offsets;

NOINLINE void read_header(void)
{
    sink = calloc(1, 7000);
    sink = NULL;
}

int main(void)
{
    offsets = malloc(sizeof(long) << 20);
    for (long i = 0; i < 1 << 20; i++)
        offsets[i] = i * 2048 + random() % 2048;
    for (int i = 0; i < 20; i++)
        read_header();
}
