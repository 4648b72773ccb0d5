// about: Allocates in an atexit handler, in a linked library's destructor (after a preloaded library's) and in the final stdio flush.
// flags: ./late.so
// plugin: late.so -DPLUGIN
// exit: 0
// leak: leak_in_library_destructor 20000
// leak: leak_in_atexit 21000
// leak: leak_in_final_flush 22000
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/cases/case.h"

#ifdef PLUGIN
NOINLINE void leak_in_library_destructor(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

int late_armed;

__attribute__((destructor)) static void teardown(void)
{
    CHECK(late_armed);
    churn(10);
    leak_in_library_destructor();
    SAY("library destructor");
}
#else
NOINLINE void leak_in_atexit(void)
{
    void *p = malloc(21000);
    CHECK(p);
    sink = p;
}

NOINLINE void leak_in_final_flush(void)
{
    void *p = malloc(22000);
    CHECK(p);
    sink = p;
}

extern int late_armed;

static void handler(void)
{
    leak_in_atexit();
    SAY("atexit");
}

static ssize_t last_write(void *cookie, const char *data, size_t size)
{
    (void)cookie;
    leak_in_final_flush();
    return write(1, data, size);
}

int main(void)
{
    late_armed = 1;
    CHECK(atexit(handler) == 0);
    FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = last_write});
    CHECK(stream && fputs("final flush\n", stream) >= 0);
    return 0;
}
#endif
