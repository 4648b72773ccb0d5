#!/bin/bash
# about: Each process is one slice in the Overview, named by its command, and two that overlap are both whole.
. "${0%/*}/../case.sh"
mkfifo pipe
trace sh -c '/bin/cat pipe & /bin/sleep 0.31 >pipe; wait'
expect "$(sql "select name, dur >= 310e6 or name = 'cat pipe' from slice where category = 'process' and name not glob 'sh *' order by name")" \
    'cat pipe 1;sleep 0.31 1'
expect "$(sql "select dur from slice where category = 'process' order by dur")" \
    "$(report '[.processes[].duration_ns] | sort | join(";")')"
