#!/bin/bash
# about: A child that is linked with musl runs as it would untraced, and is reported as unseen.
# needs: musl-gcc
. "${0%/*}/../case.sh"
echo 'int puts(const char *); int main(void) { return puts("hello") < 0; }' | musl-gcc -x c - -o hello
trace sh -c './hello; echo "status $?"'
expect "$(cat out)" $'hello\nstatus 0'
expect "$(report '[.findings[].kind] | index("unseen") != null')" true
