#!/bin/bash
# about: Patterns that LeakSanitizer accepts for this block hide it here too.
. "${0%/*}/../case.sh"
c++ -O2 -g -x c++ - -o app <<'C'
#include <cstdlib>
void *volatile last;
namespace app {
template <class T> struct Registry {
    __attribute__((noipa)) static void add() { last = calloc(200000, 1); }
};
}
int main() { app::Registry<int>::add(); last = nullptr; }
C
trace ./app
for pattern in 'app::Registry<int>::add' 'Registry<*>::add' calloc; do
    echo "leak:$pattern" >known.supp
    expect "$pattern $(report '.suppressed_bytes >= 200000' --suppressions known.supp)" '* true'
done
