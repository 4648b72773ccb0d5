#!/bin/bash
# Many small files, subprocesses, threaded packing, and git's own integrity check.
# needs: git
set -eo pipefail
git init -q --template= .
for i in $(seq 200); do seq "$i" 2000 >"f$i"; done
git add .
git -c user.name=t -c user.email=t@example.invalid commit -qm one
git -c pack.threads=2 gc -q
git fsck
git rev-parse 'HEAD^{tree}'
