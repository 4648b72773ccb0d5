#!/bin/bash
# A thread that ran before the attach loses blocks through libc. The server goes on, and no call is
# interrupted.
. "${0%/*}/../attaching.sh"
compile server <<'C'
#include <sys/epoll.h>
#include "tests/cases/serving.h"
static char header[6000];
NOINLINE void copy_header(void) { sink = strdup(header), sink = NULL; }
static void *work(void *unused)
{
    for (; serving(); usleep(2000))
        copy_header(), churn(50);
    return unused;
}
int main(void)
{
    memset(header, 'x', sizeof header - 1);
    int events = epoll_create1(0);
    pthread_t worker = start(work, NULL);
    for (be_ready(); !exists("enough");)
        CHECK(epoll_wait(events, &(struct epoll_event){0}, 1, 50) == 0);
    join(worker);
    SAY("done");
}
C
serve ./server
record 100
expect "$(cat err)" '*copy_header*'
expect "$(report 'first(.findings[] | select(.unreachable)) | .function')" copy_header
expect "$(report '.attached, .processes[0].end, .processes[0].command')" 'true running ./server'

"$libtrace" attach --for 0.2 -o t.pftrace $server 2>err || fail "attach failed: $(cat err)"
expect "$(report '.duration_ns >= 2e8')" true
stop_serving
expect "$(cat out)$(ls recordings)" 'done'
