/* A module of Redis, each of whose commands plants one fault. It also keeps one block from Redis's
 * own allocator, which is no fault. */
#include <cstddef>
#include <cstring>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/noinline.h"

typedef int command(void *context, void **words, int count);
typedef void handler(int fd, void *data, int events);

static void *(*allocate)(size_t count, size_t size);
static int (*reply)(void *context, long long number);
static int (*watch)(int fd, int events, handler *run, void *data);
static void *volatile settings, *volatile latest, *volatile history;

extern "C" {

NOINLINE int plant_command(void *context, void **, int)
{
    latest = allocate(1, 20000);
    latest = nullptr;
    return reply(context, 1);
}

NOINLINE int keep_history(void *context, void **, int)
{
    auto entry = static_cast<void **>(memset(allocate(1, 20000), 1, 20000));
    *entry = history;
    history = entry;
    return reply(context, 1);
}

NOINLINE void read_feed(int fd, void *, int)
{
    char byte;
    latest = read(fd, &byte, 1) > 0 ? settings : nullptr;
}

NOINLINE int follow_closed_feed(void *context, void **, int)
{
    int ends[2];
    return reply(context, !pipe(ends) && !close(ends[1]) && !watch(ends[0], 1, read_feed, nullptr));
}

NOINLINE int start_job(void *context, void **, int)
{
    pthread_t thread;
    return reply(context, !pthread_create(
                              &thread, nullptr, [](void *) -> void * { return nullptr; }, nullptr));
}

NOINLINE int run_hook(void *context, void **, int)
{
    if (!fork())
        _exit(0);
    return reply(context, 1);
}

NOINLINE int map_scratch(void *context, void **, int)
{
    latest = mmap(nullptr, 1 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(latest, 1, 1 << 16);
    latest = nullptr;
    return reply(context, 1);
}

NOINLINE int read_quota(void *context, void **, int)
{
    static int calls;
    int fd = open("/proc/self/statm", O_RDONLY);
    return reply(context, ++calls % 15 ? close(fd) : 0);
}

/* A context starts with the function that finds all the others. */
int RedisModule_OnLoad(void *context, void **, int)
{
    auto find = *static_cast<int (**)(const char *name, void *function)>(context);
    void (*describe)(void *context, const char *name, int version, int interface);
    int (*create)(void *context, const char *name, command *run, const char *flags, int first_key,
                  int last_key, int key_step);
    if (find("RedisModule_SetModuleAttribs", &describe) || find("RedisModule_Calloc", &allocate) ||
        find("RedisModule_CreateCommand", &create) || find("RedisModule_EventLoopAdd", &watch) ||
        find("RedisModule_ReplyWithLongLong", &reply))
        return 1;
    describe(context, "plant", 1, 1);
    settings = allocate(1, 20000);
    auto add = [=](const char *name, command *run) {
        return create(context, name, run, "", 0, 0, 0);
    };
    return add("plant", plant_command) || add("plant.growth", keep_history) ||
           add("plant.spin", follow_closed_feed) || add("plant.thread", start_job) ||
           add("plant.child", run_hook) || add("plant.mapping", map_scratch) ||
           add("plant.descriptor", read_quota);
}
}
