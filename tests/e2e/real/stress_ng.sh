#!/bin/bash
# Self-verifying malloc, thread, vfork, context-switch, fault and open loops.
# needs: stress-ng
set -eo pipefail
stress-ng --malloc 1 --malloc-ops 20000 --malloc-bytes 64k --pthread 1 --pthread-ops 500 \
    --pthread-max 20 --vfork 1 --vfork-ops 200 --context 1 --context-ops 200 --sigsegv 1 \
    --sigsegv-ops 2000 --open 1 --open-ops 2000 --open-max 200 --verify -t 60 --temp-path . 2>&1 |
    grep -ow 'successful run completed'
