#!/bin/bash
# about: A child gets an environment of its own, without LD_PRELOAD. Either it is traced, or the note gives that reason.
. "${0%/*}/../case.sh"
compile child <<<'int main(void) { return 0; }'
compile app <<'C'
#include <spawn.h>
#include "tests/cases/case.h"
int main(void)
{
    pid_t pid;
    CHECK(posix_spawn(&pid, "./child", NULL, NULL, (char *[]){"child", NULL}, (char *[]){NULL}) == 0);
    reap(pid, 0);
}
C
trace ./app
expect "$(report '[.findings[] | select(.kind == "unseen") | .message | select(test("LD_PRELOAD|environment") | not)] | join(" ")')" ''
