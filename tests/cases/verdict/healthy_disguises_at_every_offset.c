// about: In a large variable, each way to disguise a pointer is tried at every place in a cache line, with nothing near it.
// exit: 0
// finding: none
// report: .processes[0].heap.unreachable_bytes => 0
#include <stdint.h>
#include <string.h>

#include "tests/cases/case.h"

enum { PLACES = 64, GAP_WORDS = 33 };
uint64_t packed[PLACES * GAP_WORDS + 1], doubled[PLACES][GAP_WORDS], digits[PLACES][GAP_WORDS];

NOINLINE static void keep(void)
{
    for (size_t i = 0; i < PLACES; i++) {
        uint64_t address = (uintptr_t)calloc(1, 100);
        memcpy((char *)packed + i * (sizeof *doubled - 7), &address, sizeof address);
        doubled[i][0] = (uintptr_t)calloc(1, 100) * 2 + 1;
        address = (uintptr_t)calloc(1, 100);
        digits[i][0] = 1; /* a Python integer: its references, its type, its size and two digits */
        digits[i][2] = 2;
        digits[i][3] = address % (1 << 30) | address >> 30 << 32;
    }
}

int main(void)
{
    keep();
}
