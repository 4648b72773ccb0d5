#!/bin/bash
# about: A program computes and sleeps while recording is stopped, or its thread is paused, or before a
# discard. The budget is that of the poll which was recorded.
. "${0%/*}/../case.sh"
compile app <<'C'
#include <poll.h>
#include <string.h>
#include "preload/libtrace.h"
#include "tests/cases/compute.h"
int main(int count, char **words)
{
    if (!strcmp(words[1], "stop"))
        libtrace_stop();
    if (!strcmp(words[1], "thread"))
        libtrace_thread_pause();
    else
        COMPUTE(200);
    usleep(300000);
    libtrace_thread_resume();
    if (!strcmp(words[1], "discard"))
        libtrace_discard();
    libtrace_start(NULL);
    poll(NULL, 0, 200);
}
C
for way in stop thread discard; do
    trace ./app $way
    expect "$way $(grep 'time:' err)" '*% paused; of the rest: *poll call*'
    expect "$way $(report '[.time_parts[] | select(.kind == "other" or .kind == "computing") | .time_ns] | add < 1e8')" "$way true"
done
