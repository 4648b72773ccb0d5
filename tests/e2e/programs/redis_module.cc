/* A module of Redis. It keeps one block, and its command PLANT loses one, both from Redis's own
 * allocator. */
#include <cstddef>

#include "tests/noinline.h"

typedef int command(void *context, void **words, int count);

static void *(*allocate)(size_t count, size_t size);
static int (*reply)(void *context, long long number);
static void *volatile settings, *volatile latest;

extern "C" NOINLINE int plant_command(void *context, void **, int)
{
    latest = allocate(1, 20000);
    latest = nullptr;
    return reply(context, 1);
}

/* A context starts with the function that finds all the others. */
extern "C" int RedisModule_OnLoad(void *context, void **, int)
{
    auto find = *static_cast<int (**)(const char *name, void *function)>(context);
    void (*describe)(void *context, const char *name, int version, int interface);
    int (*create)(void *context, const char *name, command *run, const char *flags, int first_key,
                  int last_key, int key_step);
    if (find("RedisModule_SetModuleAttribs", &describe) || find("RedisModule_Calloc", &allocate) ||
        find("RedisModule_CreateCommand", &create) || find("RedisModule_ReplyWithLongLong", &reply))
        return 1;
    describe(context, "plant", 1, 1);
    settings = allocate(1, 20000);
    return create(context, "plant", plant_command, "", 0, 0, 0);
}
