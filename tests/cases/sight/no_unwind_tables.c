// about: A program built for size without unwind tables, but with frame pointers and .debug_frame, leaks through its xmalloc.
// truth: add_client loses 6000 B in each of 400 rounds. handle_request frees what it takes.
// flags: -fno-asynchronous-unwind-tables -fno-unwind-tables -fno-omit-frame-pointer
// exit: 0
// finding: growth add_client
#include "tests/cases/case.h"

NOINLINE void *xmalloc(size_t bytes)
{
    void *block = malloc(bytes);
    CHECK(block);
    return block;
}

NOINLINE void add_client(void)
{
    sink = xmalloc(6000);
}

NOINLINE void handle_request(void)
{
    sink = xmalloc(9000);
    usleep(2000);
    free(sink);
}

int main(void)
{
    for (int i = 0; i < 400; i++) {
        add_client();
        handle_request();
    }
    SAY("done");
    return 0;
}
