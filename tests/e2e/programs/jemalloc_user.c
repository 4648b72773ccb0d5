/* Reaches jemalloc's own functions in the way that its argument names. With -DPLUGIN it is the
 * plug-in that it may load. */
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

#include "tests/cases/case.h"

enum { ZEROED = 0x40, BYTES = 30000 };

typedef void *allocate(size_t bytes, int flags);
typedef void release(void *block, int flags);

NOINLINE static void lose_one_of_two(allocate *take, release *give_back)
{
    give_back(malloc(BYTES + 9000), 0);
    sink = take(BYTES, ZEROED);
    sink = NULL;
}

#ifdef PLUGIN

allocate mallocx;
release dallocx;

__attribute__((constructor)) static void run(void)
{
    lose_one_of_two(mallocx, dallocx);
}

#else

static void reset_an_arena(void)
{
    int (*control)(const char *, void *, size_t *, void *, size_t) = dlsym(RTLD_DEFAULT, "mallctl");
    unsigned arena;
    char name[40];
    CHECK(control("arenas.create", &arena, &(size_t){sizeof arena}, NULL, 0) == 0);
    snprintf(name, sizeof name, "arena.%u.reset", arena);
    CHECK(control(name, NULL, NULL, NULL, 0) == 0);
}

/* Calls dallocx by its offset in the library's file, which no hook can see. */
static void free_unseen(uintptr_t offset)
{
    Dl_info library;
    CHECK(dladdr(dlsym(RTLD_DEFAULT, "malloc_stats_print"), &library));
    ((release *)((char *)library.dli_fbase + offset))(malloc(100), 0);
    free(malloc(100));
}

NOINLINE static void wipe_stack(void)
{
    explicit_bzero((char[30000]){0}, 30000);
}

int main(int count, char **words)
{
    CHECK(count >= 2);
    if (!dlsym(RTLD_DEFAULT, "mallocx"))
        SAY("no jemalloc");
    else if (strcmp(words[1], "dlsym") == 0)
        lose_one_of_two(dlsym(RTLD_DEFAULT, "mallocx"), dlsym(RTLD_DEFAULT, "dallocx"));
    else if (strcmp(words[1], "reset") == 0)
        reset_an_arena();
    else if (strcmp(words[1], "unseen-free") == 0)
        free_unseen(strtoul(words[2], NULL, 16));
    else
        CHECK(dlopen("./plugin.so", RTLD_LAZY | (*words[1] == 'd' ? RTLD_DEEPBIND : 0)));
    wipe_stack();
    return 0;
}

#endif
