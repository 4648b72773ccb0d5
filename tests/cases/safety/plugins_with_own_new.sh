#!/bin/bash
# about: A C host loads plug-ins, some with their own operator new. Each gets the one that it would untraced.
. "${0%/*}/../case.sh"
ulimit -c 0
cat >plugin.cc <<'C'
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#ifdef OWN
void *operator new(std::size_t bytes) { printf(" new of " OWN); return malloc(bytes); }
#endif
extern "C" void help();
extern "C" void NAME()
{
    int *volatile block = new int;
    free(block);
#ifdef HELPED
    help();
#endif
#ifdef RUNTIME
    std::runtime_error error("the runtime allocates this");
#endif
}
C
plugin() {
    c++ -O2 -shared -fPIC plugin.cc -o "$1.so" -DNAME="$2" "${@:3}" || fail "$1 does not compile"
}
plugin libhelp help
for name in one two; do
    plugin $name work -DOWN="\"$name\""
    plugin helped_$name work -DOWN="\"$name\"" -DHELPED -L. -lhelp -Wl,-rpath,"$work"
done
plugin with_runtime work -DOWN='"with_runtime"' -DRUNTIME
plugin plain work -DRUNTIME
plugin helped work -DHELPED -L. -lhelp -Wl,-rpath,"$work"
compile host -ldl <<'C'
/* host STEP...: lNAME, nNAME and gNAME open a plug-in lazily, now or globally; wNAME works; cNAME closes */
#include <dlfcn.h>
#include "tests/cases/case.h"
int main(int count, char **words)
{
    for (char **step = words + 1, path[64]; *step; step++) {
        sprintf(path, "./%s.so", *step + 1);
        void *plugin = dlopen(path, **step == 'l' ? RTLD_LAZY : **step == 'n' ? RTLD_NOW
                                    : **step == 'g' ? RTLD_NOW | RTLD_GLOBAL : RTLD_LAZY | RTLD_NOLOAD);
        CHECK(plugin);
        printf("%s:", *step);
        if (**step == 'c')
            printf(" %d", !dlclose(plugin) && !dlclose(plugin) && !dlopen(path, RTLD_LAZY | RTLD_NOLOAD));
        else
            ((void (*)(void))dlsym(plugin, "work"))();
        if (**step == 'w')
            dlclose(plugin);
        puts("");
    }
}
C
while read -ra steps; do
    ./host "${steps[@]}" >untraced || fail "untraced: ${steps[*]}"
    trace -- ./host "${steps[@]}"
    expect "$(cat out)" "$(cat untraced)"
done <<'STEPS'
none ntwo wone
lone ltwo cone wtwo lone
lplain lone wplain
lone cone lplain lone
lone gplain wone
none cone ntwo nplain
nplain none gtwo nhelped
nwith_runtime nplain cwith_runtime wplain
none gtwo nplain ctwo wplain
none nhelped_two chelped_two nhelped_one
none nhelped_two nhelped chelped_two whelped
STEPS
