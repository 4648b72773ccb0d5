#!/bin/bash
# Pipe end of file, SIGPIPE, an empty environment, and programs started under limits.
# needs: xz
set -eo pipefail
seq 100000 | sort -R --random-source=<(yes) | sort -n --parallel=2 -S 1M -T . |
    xz -T2 -1 | xz -d | cksum
env -i env | wc -l
(
    ulimit -v 200000 -f 8
    seq 3 | tail -1
)
