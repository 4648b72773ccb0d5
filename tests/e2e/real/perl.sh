#!/bin/bash
# Interpreter threads, many small allocations, and errno as the program sees it.
# needs: perl
set -eo pipefail
perl -Mthreads <<'END'
sub fill { my %h; $h{$_} = "x" x ($_ % 500) for 1..50000; scalar keys %h }
print $_->join, "\n" for map { threads->create(\&fill) } 1..2;
open(F, "<", "missing") or print $! + 0, "\n";
print `echo child`;
END
