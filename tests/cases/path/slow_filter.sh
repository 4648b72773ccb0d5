#!/bin/bash
# about: In a shell's pipeline all stages live equally long. The slow one sets the pace, wherever it stands.
. "${0%/*}/../case.sh"
compile slow <<'C'
#include "tests/cases/compute.h"
static char block[32768];
NOINLINE void look_up_names(void) { CHECK(usleep(20000) == 0); }
int main(void)
{
    for (size_t bytes; (bytes = fread(block, 1, sizeof block, stdin));) {
        look_up_names();
        CHECK(fwrite(block, 1, bytes, stdout) == bytes && fflush(stdout) == 0);
    }
}
C
for stages in './slow | tr a b | cksum' 'tr a b | cat | ./slow >/dev/null'; do
    trace sh -c "head -c 3276800 /dev/zero | $stages"
    expect "$(report '.critical_path.parts[0] | .program, .kind, .call, .function, .time_ns > 1500e6')" \
        'slow calls usleep look_up_names true'
done
