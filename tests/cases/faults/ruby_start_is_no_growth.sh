#!/bin/bash
# about: Ruby starts, does nothing and exits. What it loads on the way is no growth.
# With sampling a false alarm comes only now and then, so one run is exact.
# needs: ruby
# slow: only the full set of packages has Ruby
. "${0%/*}/../case.sh"
for exact in 1 0 0 0 0 0 0 0 0 0; do
    LIBTRACE_EXACT=$exact trace ruby -e 1
    expect "$(report '.findings[] | select(.kind == "growth") | .message')" ''
done
