#!/bin/bash
# about: A library without source lines is another's work, whatever its file is called. Its caller gets the blame.
. "${0%/*}/../case.sh"
compile codec.node -shared -fPIC -g0 <<'C'
#include <stdlib.h>
void *new_frame(void)
{
    char *frame = calloc(1, 70000);
    return frame ? frame + 1 : NULL;
}
C
compile app -x none "$work/codec.node" <<'C'
#include "tests/cases/case.h"
void *new_frame(void);
NOINLINE void play(void) { sink = new_frame(), sink = NULL; }
int main(void) { play(), churn(100); }
C
trace ./app
expect "$(report '.findings[] | .kind, .function')" 'leak play'
