/* Loads an interpreter, runs a script in it and unloads it, twice, while a thread allocates. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/noinline.h"

static void *allocate(void *unused)
{
    for (;; usleep(50)) {
        void *volatile block = malloc(10000);
        free(block);
    }
    return unused;
}

static NOINLINE int run_script(const char *library, const char *script)
{
    void *python = dlopen(library, RTLD_NOW | RTLD_GLOBAL);
    if (!python)
        return 1;
    ((void (*)(void))dlsym(python, "Py_Initialize"))();
    int failed = ((int (*)(const char *))dlsym(python, "PyRun_SimpleString"))(script);
    ((void (*)(void))dlsym(python, "Py_Finalize"))();
    return dlclose(python) || failed;
}

int main(int count, char **words)
{
    pthread_t thread;
    if (count != 3 || pthread_create(&thread, NULL, allocate, NULL))
        return 2;
    for (int round = 0; round < 2; round++)
        if (run_script(words[1], words[2]) || rmdir("absent") == 0)
            return 1;
    return 0;
}
