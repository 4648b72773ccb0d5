// about: A list of 200,000 blocks is linked in a random order, and cut before its last 50,000. Just those are lost.
// exit: 0
// report: .processes[0].heap.unreachable_blocks => 50000
// report: .findings[].function => build_list
#include <string.h>

#include "tests/cases/case.h"

enum { BLOCKS = 200000, KEPT = 150000 };

static void *volatile head;

NOINLINE void build_list(void)
{
    void *volatile **blocks = calloc(BLOCKS, sizeof *blocks);
    CHECK(blocks);
    for (int i = 0; i < BLOCKS; i++) {
        long place = random() % (i + 1);
        blocks[i] = blocks[place];
        CHECK(blocks[place] = calloc(1, 40));
    }
    for (int i = 1; i < BLOCKS; i++)
        *blocks[i - 1] = i == KEPT ? NULL : (void *)blocks[i];
    head = (void *)blocks[0];
    free(blocks);
}

NOINLINE void wipe_stack(void)
{
    explicit_bzero((char[20000]){0}, 20000);
}

int main(void)
{
    build_list();
    wipe_stack();
}
