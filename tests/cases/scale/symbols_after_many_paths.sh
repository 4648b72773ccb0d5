#!/bin/bash
# about: After a million distinct paths, a new program still has its names, its command and its own RSS.
# slow: It fills the table of names.
. "${0%/*}/../case.sh"
compile later <<'C'
#include "tests/cases/case.h"
NOINLINE void load_model(void) { CHECK(sink = malloc(500000)); }
int main(void) { load_model(); return access("/", F_OK); }
C
# shellcheck disable=SC2016
trace perl -e '-e "/nonexistent/$_" for 1..1100000; system "./later model"'
expect "$(report '.processes[-1] | .command, .peak_rss_bytes < 8000000')" './later model true'
expect "$(report '[.top.leaked[].function] | index("load_model") != null')" true
