#!/bin/bash
# about: The report sums a tree's processes by program, the most processor time first.
. "${0%/*}/../case.sh"
echo '#include "tests/cases/compute.h"
int main(int count, char **words) { COMPUTE(atoi(words[1])); }' | compile translate
cp translate link-the-whole-program
trace sh -c 'for i in 1 2 3 4 5 6; do ./translate 100; done; ./link-the-whole-program 300; true'
expect "$(report '.programs[0:2][] | .name, .count')" 'translate 6 link-the-whole-program 1'
