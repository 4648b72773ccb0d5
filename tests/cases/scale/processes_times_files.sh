#!/bin/bash
# about: Two thousand children look at the same 600 paths. Every path keeps its whole count.
# slow: It looks up 1.2 million paths.
. "${0%/*}/../case.sh"
compile app <<'C'
#include "tests/cases/case.h"
int main(void)
{
    for (int i = 0; i < 2000; i++, wait(NULL))
        if (!fork()) {
            for (int j = 0; j < 600; j++) {
                char path[32];
                sprintf(path, "/nonexistent/%d", j);
                CHECK(access(path, F_OK) < 0);
            }
            _exit(0);
        }
}
C
trace ./app
expect "$(report '[.files[] | select(.path | startswith("/nonexistent/")) | .calls] | length, min')" '600 2000'
