#!/bin/bash
# about: A perf map names the code of the process that wrote it, as it was at the time, and of no other.
. "${0%/*}/stacks.bash"
[ "$(uname -m)" = x86_64 ] || exit 0
compile jit <<'END'
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include "preload/libtrace.h"
#include "tests/cases/case.h"

/* push %rbp; mov %rsp, %rbp; call *%rsi; pop %rbp; ret */
static const unsigned char thunk[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3};
static void *(*code)(size_t, void *(*)(size_t));
static char path[64];

static void publish(const char *name)
{
    sprintf(path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "a");
    CHECK(map && fprintf(map, "nonsense\n%lx 8 %s\n", (long)code, name) > 0 && !fclose(map));
}

NOINLINE void run(size_t bytes) { sink = code(bytes, malloc); }
NOINLINE void run_again(size_t bytes) { sink = code(bytes, malloc); }

/* The watcher answers this between two of its looks at the map. */
static void await_watcher(void)
{
    for (int i = 0; i < 2; i++)
        CHECK(libtrace_save(LIBTRACE_PERFETTO, "snapshot.pftrace") == 0);
}

int main(int argc, char **argv)
{
    code = mmap((void *)0x10000000, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    memcpy(code, thunk, sizeof thunk);
    sprintf(path, "/tmp/perf-%d.map", getpid());
    const char *plant = getenv("PLANT");
    const char *text = getenv("TEXT");
    if (argc > 1 || plant || text)
        unlink(path);
    if (text) {
        FILE *map = fopen(path, "w");
        CHECK(map && fputs(text, map) >= 0 && !fclose(map));
        CHECK(!getenv("OWNER") || chown(path, atoi(getenv("OWNER")), -1) == 0);
    }
    if (plant)
        CHECK((*plant == 'l' ? symlink(realpath("planted", NULL), path) : mkfifo(path, 0600)) == 0);
    if (argc > 1)
        publish("first");
    run(70000);
    for (int child = 0; child < 3 && argc > 1; child++) {
        if (fork() == 0) {
            if (child)
                publish(child == 1 ? "one" : "two");
            run_again(71000 + child);
            exit(0);
        }
        wait(NULL);
    }
    if (argc > 1) {
        await_watcher();
        publish("second");
        run_again(72000);
        unlink(path);
    }
    return 0;
}
END
trace ./jit publishing
remove_perf_maps
expect "$(stack_of 70000)" '*;main;run;first'
expect "$(stack_of 72000)" '*;main;run_again;second'
expect "$(stack_of 71000)" '*;main;run_again;first'
expect "$(stack_of 71001)" '*;main;run_again;one'
expect "$(stack_of 71002)" '*;main;run_again;two'
"$libtrace" symbolize t.pftrace >/dev/null 2>&1
expect "$(stack_of 70000)" '*;main;run;first'

# ignores COMMAND: the program finds at its map's path, $1, what COMMAND left there.
ignores() {
    trace bash -c "set -- /tmp/perf-\$\$.map; rm -f \$1; $1; exec ./jit"
    remove_perf_maps
    expect "$(stack_of 70000)" '*;main;run;?generated code?'
}
echo '10000000 8 planted' >planted
# shellcheck disable=SC2016
{
    ignores 'cp planted $1; touch -d "-1 minute" $1'
    ignores 'cp planted $1; touch -d "+1 hour" $1'
}

for kind in link fifo; do
    PLANT=$kind trace ./jit
    remove_perf_maps
    expect "$(stack_of 70000)" '*;main;run;?generated code?'
    expect "$(report '.notes[].message')" '*perf map*not a regular file*'
done

# The last line needs no newline, and a name reaches neither a terminal nor a JSON reader as it is.
TEXT=$'10000000 8 odd\e[2J\xff\r' trace ./jit
remove_perf_maps
expect "$(report '.top.leaked[0].function')" $'odd\e\\[2J\xef\xbf\xbd'
expect "$("$libtrace" report --all t.pftrace)" '*odd*2J*'
"$libtrace" report --all t.pftrace | LC_ALL=C grep -q $'[\e\xff]' && fail "the report has raw bytes"

if [ "$(id -u)" = 0 ]; then
    OWNER=54321 TEXT=$'10000000 8 planted\n' trace ./jit
    remove_perf_maps
    expect "$(stack_of 70000)" '*;main;run;?generated code?'
    expect "$(report '.notes[].message')" '*perf map*another user*'
fi
