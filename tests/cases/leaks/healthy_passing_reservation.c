// about: A program with a large table reserves address space for a while, and never touches it.
// exit: 0
// finding: none
#include <string.h>
#include <sys/mman.h>

#include "tests/cases/case.h"

char table[36 << 20];

int main(void)
{
    memset(table, 1, sizeof table);
    usleep(50000);
    void *room = mmap(NULL, 32 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    usleep(100000);
    CHECK(munmap(room, 32 << 20) == 0);
    usleep(50000);
}
