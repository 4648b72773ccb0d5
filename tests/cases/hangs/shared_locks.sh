#!/bin/bash
# about: Six workers each wait twice for a lock that they map at different addresses. That is one finding.
. "${0%/*}/../case.sh"
compile app <"$root/tests/cases/hangs/programs/shared_locks.c"
for mode in 'mutex segment' 'rwlock file' 'mutex file'; do
    # shellcheck disable=SC2086
    trace ./app $mode
    expect "$mode $(report '.findings | length, .[0].kind, .[0].function, .[0].message')" \
        "$mode 1 contention compact_journal 0x+([0-9a-f]): +([0-9]) waits *held it, in usleep*"
done
root_pid=$(report '.processes[0].pid')
expect "$(sql "select distinct extract_arg(arg_set_id, 'debug.holder') from slice
    where name = 'pthread_mutex_lock' and extract_arg(arg_set_id, 'debug.holder_caller') glob 'compact*'")" "$root_pid"
expect "$(sql "select count(*) from thread where tid = $root_pid")" 1
