// about: A library is unpacked to a temporary file, loaded and unlinked, as JNI loaders do. It stays mapped, and is first used later.
// truth: codec_open keeps 81000 B.
// plugin: codec.so -DPLUGIN
// exit: 0
// leak: codec_open 81000
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/sendfile.h>

#include "tests/cases/case.h"

#ifdef PLUGIN
NOINLINE void codec_open(void)
{
    CHECK(sink = malloc(81000));
}
#else
int main(void)
{
    char folder[4000], path[4096];
    CHECK(getcwd(folder, sizeof folder));
    snprintf(path, sizeof path, "%s/unpacked-XXXXXX.so", folder);
    int from = open("codec.so", O_RDONLY), to = mkstemps(path, 3);
    CHECK(sendfile(to, from, NULL, 1 << 24) > 0 && close(to) == 0 && close(from) == 0);
    void *plugin = dlopen(path, RTLD_NOW);
    CHECK(plugin);
    CHECK(unlink(path) == 0);
    ((void (*)(void))dlsym(plugin, "codec_open"))();
    SAY("done");
    return 0;
}
#endif
