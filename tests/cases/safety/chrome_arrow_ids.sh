#!/bin/bash
# about: Perfetto v58 drops an arrow whose id is a number above 2^63 - 1, and counts an import error. v47 does not.
. "${0%/*}/../case.sh"
compile convoy <"$root/tests/cases/mysteries/lock_convoy.c"
trace ./convoy
"$libtrace" export --format chrome -o t.json t.pftrace || fail "the export failed"
ids='[.traceEvents[] | select(.ph == "s" or .ph == "f") | .id]'
expect "$(jq "$ids"' | length > 0 and all(test("^0x[0-9a-f]+$"))' t.json)" true
arrows="select count(*) from flow join slice on slice.id = slice_in where name = 'lock acquired'"
expect "$(sql "$arrows")" '[1-9]*'
expect "$("$root/scripts/perfetto-sql" t.json "$arrows")" "$(sql "$arrows")"
