#include "symbolize/debuginfod.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

/* Loaded on demand: it is optional, and brings curl and TLS, which would slow every start. */
static struct {
    void *(*begin)(void);
    int (*find)(void *client, const unsigned char *build_id, int size, char **path);
    void (*end)(void *client);
} library;

static void load_library(void)
{
    void *handle = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return;
    library.begin = dlsym(handle, "debuginfod_begin");
    library.find = dlsym(handle, "debuginfod_find_debuginfo");
    library.end = dlsym(handle, "debuginfod_end");
}

const char *symbol_debuginfod_problem(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!servers || !*servers)
        return "DEBUGINFOD_URLS names no server";
    pthread_once(&once, load_library);
    return library.begin && library.find && library.end ? NULL
                                                        : "libdebuginfod.so.1 is not installed";
}

char *debuginfod_download(const char *build_id)
{
    void *client = symbol_debuginfod_problem() ? NULL : library.begin();
    if (!client)
        return NULL;
    char *path = NULL;
    /* A size of 0 says that the id is in hex. */
    int fd = library.find(client, (const unsigned char *)build_id, 0, &path);
    library.end(client);
    if (fd < 0)
        return NULL;
    close(fd);
    return path;
}
