#!/bin/bash
# about: The parent reads the program's stderr only after waiting for it, and the pipe is nearly full.
# note: A watcher that is stuck in its summary must let the root go. Otherwise the root gives up after 5 s,
#   and turns to stderr to say so.
# needs: python3 perl strace
. "${0%/*}/../case.sh"
python3 - "$library" "$patience_s" <<'PY' || fail "it did not exit with its trace written"
import os, subprocess, sys
child = subprocess.Popen(
    ["strace", "-o", "calls", "-E", f"LD_PRELOAD={sys.argv[1]}", "-E", "LIBTRACE_OUTPUT=t.pftrace",
     "perl", "-e", 'print STDERR "x" x 65500'], stderr=subprocess.PIPE)
sys.exit(child.wait(int(sys.argv[2])) or not os.path.exists("t.pftrace"))
PY
expect "$(grep -E '^write\w*\(2,|fd=2,' calls | tail -1)" 'write(2, "xxx*'
eventually no_recording_is_left
