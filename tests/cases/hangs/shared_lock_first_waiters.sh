#!/bin/bash
# about: Workers that come to a shared lock at the same moment, each at its own address, give it one name.
# slow: It repeats a race 300 times.
. "${0%/*}/../case.sh"
compile app -DHOLD_US=3000 <"$root/tests/cases/hangs/programs/shared_locks.c"
for _ in {1..300}; do
    trace ./app mutex file
    report '.locks | length' >>counts
done
expect "$(sort -n counts | tail -1)" 1
