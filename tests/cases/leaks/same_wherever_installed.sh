#!/bin/bash
# about: The findings for a program do not depend on the folder that it is in.
# needs: perl
. "${0%/*}/../case.sh"
# shellcheck disable=SC2016
job='$count{$_ * 7919 % 400000} .= "x" for 1..600000'
cp /usr/bin/perl .
# By default, a slow machine would give up on the scan of a heap like this.
export LIBTRACE_LEAKS=all
trace /usr/bin/perl -e "$job"
installed=$(report '[.findings[].kind] | unique[]')
trace ./perl -e "$job"
expect "$(report '[.findings[].kind] | unique[]')" "$installed"
expect "$(report '[.findings[] | select(.kind == "growth")] | length')" 0
