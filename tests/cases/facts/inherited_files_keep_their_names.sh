#!/bin/bash
# about: Programs write to descriptors that they inherit. Each write goes to the name that its file has then,
# about: although an earlier program knew the same inode under another.
. "${0%/*}/../case.sh"
compile put <<'C'
#include <stdlib.h>
#include <unistd.h>
int main(int count, char **words) { return write(3, "0123456789", atoi(words[1])) < 0 || write(9, "", 1) > 0; }
C
cat >job <<'SH'
set -e
# A file is remembered only once the clock of files has moved on.
settle() { sleep 0.05; }
exec 3>/dev/null; ./put 1; ./put 1
exec 3<>first; settle; ./put 0; ./put 0; mv first renamed; settle; ./put 3
exec 3<>one; ln one other; settle; ./put 0; exec 3<>other; ./put 4
exec 3<>gone; settle; ./put 0; rm gone; settle; ./put 5
mkfifo fifo; exec 3<>fifo; ./put 6
exec 3>&-; ./put 7 3>&1 | cat >&2
SH
trace bash job
written() { report ".files[] | select(.path == \"$1\") | .written_bytes" --top 1000; }
here=$(pwd -P)
expect "$(written /dev/null) $(written "$here/renamed") $(written "$here/other")" '2 3 4'
expect "$(written "$here/gone (deleted)") $(written "$here/fifo") $(written pipe)" '5 6 7'
