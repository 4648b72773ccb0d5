#!/bin/bash
# about: The parent reads the program's stderr only after waiting for it, and the pipe is nearly full.
# note: A watcher that is stuck in its summary holds up every exit for 5 s. A busy machine may hold
#   up one, so the best of five counts, timed from the writing of the trace.
# needs: python3 perl
. "${0%/*}/../case.sh"
for _ in {1..5}; do
    rm -f t.pftrace
    python3 - "$library" "$patience_s" <<'PY' && exit
import os, subprocess, sys, time
variables = {**os.environ, "LD_PRELOAD": sys.argv[1], "LIBTRACE_OUTPUT": "t.pftrace"}
child = subprocess.Popen(["perl", "-e", 'print STDERR "x" x 65500'], stderr=subprocess.PIPE,
                         env=variables)
status = child.wait(int(sys.argv[2]))
sys.exit(status or time.time() - os.path.getmtime("t.pftrace") > 4)
PY
    eventually no_recording_is_left
done
fail "it never exited with its trace written less than 4 s before"
