#!/bin/bash
# about: A link that is the output is never replaced, not even one that leads nowhere, as /dev/stdout does in the watcher.
. "${0%/*}/../case.sh"
ln -s t.pftrace link && ln -s /proc/self/fd/1 stdout
"$libtrace" run --quiet -o link true
"$libtrace" run --quiet -o stdout true 2>err
expect "$(stat -c %F link stdout | uniq) $(stat -c %a t.pftrace)" 'symbolic link 600'
expect "$(cat err)" '*cannot write*stdout*libtrace recover*'
