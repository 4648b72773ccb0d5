#!/bin/bash
# about: Libraries without .eh_frame_hdr, with their tables beside the data or the code, come and go at one
# address. Their exception tables follow .eh_frame.
. "${0%/*}/stacks.bash"
cat >plugin.cc <<'END'
#include <stdlib.h>
void *volatile sink;
struct guard { ~guard() { sink = 0; } };
void (*volatile may_throw)() = [] {};
template <int N> __attribute__((noinline)) void layer(int bytes)
{
    guard kept;
    volatile char room[ROOM + N] = {0};
    may_throw();
    layer<N - 1>(bytes + room[0]);
}
template <> __attribute__((noinline)) void layer<0>(int bytes) { sink = malloc(bytes); }
extern "C" void run(int bytes) { layer<30>(bytes); sink = 0; }
END
c++ -O2 -fPIC -shared -Wl,--no-eh-frame-hdr -DROOM=16 plugin.cc -o a.so &&
    c++ -O2 -fPIC -shared -Wl,--no-eh-frame-hdr,-z,noseparate-code -DROOM=64 plugin.cc -o b.so ||
    exit 1
compile app <<'END'
#include <dlfcn.h>
int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        void *plugin = dlopen(argv[i], RTLD_NOW);
        ((void (*)(int))dlsym(plugin, "run"))(80000 + i);
        dlclose(plugin);
    }
}
END
trace ./app ./a.so ./b.so
expect "$(stack_of $((80001 + 80002)))" "app;_start;*;main;run$(printf ';layer%.0s' {0..30})"
