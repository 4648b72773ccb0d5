#!/bin/bash
# about: On overlayfs, as in a container, `recover` leaves a running program's recording alone.
# needs: root
. "${0%/*}/../case.sh"
mkdir layers merged
mkfifo ready go
export libtrace library
# shellcheck disable=SC2016
unshare --mount bash -c '
    mount -t tmpfs none layers && mkdir layers/{lower,upper,work} &&
        mount -t overlay none -o lowerdir=layers/lower,upperdir=layers/upper,workdir=layers/work merged || exit
    export LIBTRACE_RECORDING_DIR=$PWD/merged
    LIBTRACE_OUTPUT=t.pftrace LD_PRELOAD=$library sh -c "echo >ready; read line <go; /bin/echo late; true" &
    read -r <ready
    "$libtrace" recover -o early.pftrace
    echo >go
    wait $!' >out 2>err || fail "$(tail -1 err)"
expect "$(report '(.processes | length), ([.findings[] | select(.kind == "unseen")] | length)')" '2 0'
