#!/bin/bash
# about: A lock that is forgotten, or whose holder has ended, is a deadlock. One that a wrapper took, or a slow holder has, is not.
. "${0%/*}/hang.bash"
compile app <"$root/tests/cases/hangs/programs/lost_locks.c"
healthy=(habit wrapper still_inside computes process_is_slow)
launch ./app went_back rwlock first_idle thread_ended process_died process_cycle "${healthy[@]}"
hangs went_back add_entry '*returned with table held; list_entries *while serve *waits in poll*'
hangs rwlock add_entry '*returned with routes held*'
hangs first_idle add_entry '*returned with table held*'
hangs thread_ended add_entry '*which thread * left locked when it ended; it locked in add_entry*'
hangs process_died transfer 'audit *which process * left locked when it ended*'
hangs process_cycle transfer 'transfer *holds * and wants *; transfer *holds * and wants *'
is_healthy "${healthy[@]}"
