// about: A list of free blocks passes through the part of the heap that the program's own sbrk hides. None of them is lost.
// exit: 0
// report: .processes[0].heap.unreachable_bytes => 0
#include "tests/cases/case.h"

enum { BLOCKS = 3000 };

static char *volatile blocks[BLOCKS];

static void drop(int i)
{
    free(blocks[i]);
    blocks[i] = NULL;
}

int main(void)
{
    churn(50000);
    char *own = sbrk(4096);
    int first_beyond = 0;
    for (int i = 0; i < BLOCKS; i++)
        if ((blocks[i] = malloc(200)) > own && !first_beyond)
            first_beyond = i;
    for (int i = 0; i < 4; i++)
        drop(i);
    drop(first_beyond + 1);
}
