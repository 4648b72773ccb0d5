#!/bin/bash
# Self-verifying malloc, vfork, context-switch, fault and open loops.
# Not --pthread: it leaves its last thread unjoined, which now and then crashes even untraced.
# needs: stress-ng
set -eo pipefail
stress-ng --malloc 1 --malloc-ops 20000 --malloc-bytes 64k --vfork 1 --vfork-ops 200 \
    --context 1 --context-ops 200 --sigsegv 1 --sigsegv-ops 2000 \
    --open 1 --open-ops 2000 --open-max 200 --verify -t 60 --temp-path . 2>&1 |
    grep -ow 'successful run completed'
