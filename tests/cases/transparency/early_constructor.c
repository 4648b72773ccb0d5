// about: Allocates, reads a file, locks and starts a thread in .preinit_array and a linked library's constructor, which run before a preloaded library's constructor.
// flags: ./early.so
// plugin: early.so -DPLUGIN
// exit: 0
// leak: leak_in_library_constructor 20000
// leak: leak_in_early_thread 21000
// leak: leak_in_preinit 22000
// leak: leak_in_main 23000
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/cases/case.h"

#ifdef PLUGIN
NOINLINE void leak_in_library_constructor(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

NOINLINE void leak_in_early_thread(void)
{
    void *p = malloc(21000);
    CHECK(p);
    sink = p;
}

void *early_block;

static void *worker(void *arg)
{
    leak_in_early_thread();
    return arg;
}

__attribute__((constructor)) static void setup(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    CHECK(pthread_mutex_lock(&lock) == 0);
    leak_in_library_constructor();
    early_block = calloc(1, 100);
    int fd = open("/dev/zero", O_RDONLY);
    CHECK(fd >= 0 && read(fd, early_block, 100) == 100 && close(fd) == 0);
    CHECK(pthread_mutex_unlock(&lock) == 0);
    join(start(worker, NULL));
}
#else
NOINLINE void leak_in_preinit(void)
{
    void *p = malloc(22000);
    CHECK(p);
    sink = p;
}

NOINLINE void leak_in_main(void)
{
    void *p = malloc(23000);
    CHECK(p);
    sink = p;
}

extern void *early_block;
static char *first_block;

static void preinit(void)
{
    first_block = malloc(16);
    CHECK(first_block);
    strcpy(first_block, "first");
    leak_in_preinit();
}
__attribute__((section(".preinit_array"), used)) static void (*preinit_entry)(void) = preinit;

int main(void)
{
    /* Blocks from before the tracer started must behave like any others. */
    CHECK(malloc_usable_size(first_block) >= 16);
    first_block = realloc(first_block, 50000);
    CHECK(first_block && strcmp(first_block, "first") == 0);
    free(first_block);
    CHECK(early_block);
    free(early_block);
    leak_in_main();
    SAY("early blocks usable");
    return 0;
}
#endif
