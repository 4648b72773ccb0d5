#!/bin/bash
# about: Plug-ins that were unloaded and deleted give their disk space back, take no memory in its place, and keep their names.
# needs: root unshare
. "${0%/*}/../case.sh"
compile host <<'C'
/* host PLUGIN: writes a new plug-in, uses it, unloads and deletes it, as a JIT through cc does */
#include <dlfcn.h>
#include "tests/cases/case.h"
int main(int count, char **words)
{
    char name[32], command[4200];
    for (int i = 0; i < 40; i++) {
        sprintf(name, "./kernel%d.so", i);
        sprintf(command, "cp %s %s", words[1], name);
        if (system(command))
            return printf("the disk is full after %d plug-ins\n", i), 1;
        void *plugin = dlopen(name, RTLD_NOW);
        CHECK(plugin);
        free(((void *(*)(void))dlsym(plugin, "work"))());
        CHECK(dlclose(plugin) == 0 && unlink(name) == 0);
    }
    CHECK(system(words[2]) == 0);
    puts("ok");
}
C
work_source='#include <stdlib.h>
void *work(void) { void *volatile block = malloc(5000); return block; }'
compile data.so -shared -fPIC <<<"$work_source char table[4 << 20] = {1};"
compile debug.so -shared -fPIC <<<"$work_source"'
__asm__(".pushsection .debug_str,\"MS\",@progbits,1; .fill 4 << 20, 1, 120; .byte 0; .popsection");'
mkdir disk
on_small_disk() {
    unshare -m sh -c 'mount -t tmpfs -o size=48m disk disk && cd disk && exec "$@"' - "$@" 2>err
}
# The snapshot is converted by another process than the watcher.
cat >at_end <<SH
"$libtrace" snapshot --leaks off "\$1" -o "$work/snapshot.pftrace" || exit
for pid in \$(pgrep -f "libtrace watch $work/"); do
    find /proc/\$pid/fd -lname '/memfd:*' -exec stat -L -c '%i %b' {} +
done | sort -u | awk '{ blocks += \$2 } END { print int(blocks / 2048) }' >"$work/copied_megabytes"
SH
named="select count(distinct m.name) from stack_profile_frame f
    join stack_profile_mapping m on f.mapping = m.id where f.name = 'work' and m.name glob '*/kernel*'"
expect "untraced: $(on_small_disk ../host ../data.so true)" 'untraced: ok'
for plugin in data:2 debug:34; do
    # shellcheck disable=SC2016
    expect "$plugin: $(on_small_disk "$libtrace" run -o "$work/t.pftrace" -- \
        ../host "../${plugin%:*}.so" 'sh ../at_end $PPID')" "$plugin: ok"
    (($(cat copied_megabytes) <= ${plugin#*:})) || fail "$plugin: the copies take $(cat copied_megabytes) MB"
    expect "$plugin: $(sql "$named")" "$plugin: 40"
    expect "$plugin: $(sql "select count(*) from slice where name = 'malloc' and
        extract_arg(arg_set_id, 'debug.caller') glob 'work (*:2)'")" "$plugin: 40"
    mv snapshot.pftrace t.pftrace
    expect "$plugin, snapshot: $(sql "$named")" "$plugin, snapshot: 40"
done
