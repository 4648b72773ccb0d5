// about: A program exits at once after it has started threads, each with a block as its argument.
// exit: 0
// finding: none
// truth: Some have not run yet. stdout has a buffer from setvbuf, which libc's exit lets go of.
// report: .processes[0].heap.unreachable_bytes => 0
#include "tests/cases/case.h"

static void *serve(void *request)
{
    pause();
    free(request);
    return NULL;
}

int main(void)
{
    CHECK(setvbuf(stdout, malloc(65536), _IOFBF, 65536) == 0);
    for (int i = 0; i < 30; i++)
        start(serve, malloc(100));
}
