#!/bin/bash
# about: A healthy multiprocessing pool has no growth: its workers only import their modules, and then work.
. "${0%/*}/../case.sh"
cat >pool.py <<'P'
import multiprocessing
def total(n): return sum(range(n))
if __name__ == "__main__":
    for method in "fork", "spawn", "forkserver":
        with multiprocessing.get_context(method).Pool(2) as pool:
            print(sum(pool.map(total, range(300))))
P
for _ in 1 2 3; do
    trace -- /usr/bin/python3 pool.py
    expect "$(report '[.findings[] | select(.kind == "growth") | .message] | first // "none"')" none
done
