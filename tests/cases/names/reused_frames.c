// about: One function reuses a block all the time. Another takes fresh pages, and has the page faults.
// decoys: scratch asks for about as many bytes, and reserve maps as many and touches none.
// exit: 0
// report: .time_parts[] | select(.kind == "kernel") | .function => new_frame
#include "tests/cases/case.h"
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum { FRAME_BYTES = 40 << 20, ROUNDS = 10, SCRATCH_BYTES = 1 << 20 };

NOINLINE void new_frame(void)
{
    volatile char *frame = malloc(FRAME_BYTES);
    CHECK(frame);
    for (long i = 0; i < FRAME_BYTES; i += 4096)
        frame[i] = 1;
    free((void *)frame);
}

NOINLINE void scratch(void)
{
    sink = malloc(SCRATCH_BYTES);
    memset(sink, 1, SCRATCH_BYTES);
    free(sink);
}

NOINLINE void reserve(void)
{
    sink = mmap(NULL, (size_t)ROUNDS * FRAME_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(sink != MAP_FAILED);
}

int main(void)
{
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    reserve();
    for (int round = 0; round < ROUNDS; round++) {
        new_frame();
        for (int i = 0; i <= FRAME_BYTES / SCRATCH_BYTES; i++)
            scratch();
    }
}
