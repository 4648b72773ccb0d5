#!/bin/bash
# What is forked or loaded during an attach is traced, and is let go at its end. An exec ends it.
. "${0%/*}/../attaching.sh"
compile plugin.so -shared -fPIC <<'C'
#include "tests/cases/case.h"
void plugin_job(void) { sink = malloc(50000), free(sink); }
void *plugins_malloc(void) { return malloc; }
C
compile server -fPIC -ldl <<'C'
#include <dlfcn.h>
#include "tests/cases/serving.h"
NOINLINE void child_job(void) { sink = malloc(70000), free(sink); }
void *(*volatile allocate)(size_t) = malloc;
int main(void)
{
    void *volatile at_start = malloc;
    for (be_ready(); !exists("attached");)
        poll(NULL, 0, 2);
    void *plugin = dlopen("./plugin.so", RTLD_LAZY);
    void *(*plugins_malloc)(void) = dlsym(plugin, "plugins_malloc");
    ((void (*)(void))dlsym(plugin, "plugin_job"))();
    allocate = valloc;
    pid_t child = fork();
    if (child == 0)
        child_job(), prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY), mark("forked");
    while (!exists("detached"))
        poll(NULL, 0, 2);
    CHECK(plugins_malloc() == at_start && (long)allocate(1) % getpagesize() == 0);
    if (child && (child = fork()) == 0)
        child_job(), prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY), mark("forked-later");
    while (child ? !exists("execute") : !exists("enough"))
        child_job(), poll(NULL, 0, 2);
    if (child)
        execlp("sh", "sh", "-c", "! env | grep -E 'LD_PRELOAD|LIBTRACE_RECORDING='", NULL);
}
C
serve ./server
attach
mkdir attached
await forked
detach
mkdir detached
expect "$(report '[.top.allocated[].function | select(endswith("_job"))] | join(",")')" child_job,plugin_job
expect "$(report '[.processes[].end] | join(",")')" running,running

await forked-later
has_child_job() {
    "$libtrace" snapshot -o t.pftrace "$target" 2>/dev/null
    [ "$(report '.top.allocated[0].function')" = child_job ]
}
for target in $(pgrep -P $server); do
    attach
    eventually has_child_job
    detach
    expect "$(report '([.processes[].pid] | join(",")), .top.allocated[0].function')" "$target child_job"
done
attach
child=$target target=$server
refused '*shares a recording*'
target=$child
detach
target=$server
attach
mkdir execute
wait $tracer || fail "attach failed: $(cat err)"
expect "$(report '.processes[0].end')" exec
stop_serving
