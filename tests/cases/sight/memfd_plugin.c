// about: A library is loaded from a memfd, through /proc/self/fd. The descriptor stays open.
// truth: kernel_setup keeps 82000 B.
// plugin: kernel.so -DPLUGIN
// exit: 0
// leak: kernel_setup 82000
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "tests/cases/case.h"

#ifdef PLUGIN
NOINLINE void kernel_setup(void)
{
    CHECK(sink = malloc(82000));
}
#else
int main(void)
{
    char path[64];
    int from = open("kernel.so", O_RDONLY), image = memfd_create("embedded", MFD_CLOEXEC);
    CHECK(sendfile(image, from, NULL, 1 << 24) > 0 && close(from) == 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", image);
    void *plugin = dlopen(path, RTLD_NOW);
    CHECK(plugin);
    ((void (*)(void))dlsym(plugin, "kernel_setup"))();
    SAY("done");
    return 0;
}
#endif
