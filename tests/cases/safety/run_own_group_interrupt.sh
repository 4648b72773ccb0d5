#!/bin/bash
# about: Ctrl-C ends `libtrace run -- timeout ...`, though timeout calls setpgid(0, 0). Controls: untraced, and LD_PRELOAD.
. "${0%/*}/../case.sh"
compile terminal -lutil <<'C'
/* terminal KEYS COMMAND...: runs COMMAND as a shell's foreground job, types KEYS once it has printed, and gives its status */
#include <pty.h>
#include <signal.h>
#include "tests/cases/case.h"
int main(int count, char **words)
{
    int terminal, status;
    char text[256];
    pid_t shell = forkpty(&terminal, NULL, NULL, NULL);
    if (!shell) {
        pid_t job = fork();
        if (!job) {
            signal(SIGTTOU, SIG_IGN);
            setpgid(0, 0);
            tcsetpgrp(0, getpid());
            signal(SIGTTOU, SIG_DFL);
            signal(SIGTTIN, SIG_DFL);
            signal(SIGINT, SIG_DFL);
            return execvp(words[2], words + 2);
        }
        waitpid(job, &status, 0);
        return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    CHECK(read(terminal, text, sizeof text) > 0);
    dprintf(terminal, "%s", words[1]);
    waitpid(shell, &status, 0);
    printf("%d\n", WEXITSTATUS(status));
}
C
job=(timeout "$patience_s" sh -c 'echo up; exec sleep 600')
export LIBTRACE_OUTPUT=t.pftrace LIBTRACE_QUIET=1
expect "untraced: $(./terminal $'\3' "${job[@]}")" 'untraced: 130'
expect "preload: $(./terminal $'\3' env LD_PRELOAD="$library" "${job[@]}")" 'preload: 130'
expect "run: $(./terminal $'\3' "$libtrace" run -- "${job[@]}")" 'run: 130'
