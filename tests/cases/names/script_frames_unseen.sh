#!/bin/bash
# about: A script's memory is allocated in its function keep_rows. Unless the stacks show that function, a note says
# that the script's frames are not seen. A C program gets no such note.
# needs: ruby php perl
# shellcheck disable=SC2016
. "${0%/*}/../case.sh"
echo 'def keep_rows; $rows = (1..200).map { "x" * 100000 }; end; keep_rows' >app.ruby
echo '<?php function keep_rows() { global $rows; for ($i = 0; $i < 200; $i++) $rows[] = str_repeat("x", 100000); }
      keep_rows();' >app.php
echo 'sub keep_rows { push @rows, "x" x 100000 for 1..200 } keep_rows();' >app.perl
noted='any(.notes[].message; test("script|ruby|php|perl"; "i") and test("frame|function|stack"; "i"))'
silent=
for language in ruby php perl; do
    trace $language app.$language
    [ "$(report "$noted or any(.top[][].stack[]?; test(\"keep_rows\"))")" = true ] || silent+=" $language"
done
[ -z "$silent" ] || fail "neither the script's frames nor a note that they are missing, for:$silent"
trace /bin/true
expect "$(report "$noted")" false
