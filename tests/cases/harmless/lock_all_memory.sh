#!/bin/bash
# about: An ordinary user's program locks all its memory under the usual limit of 8 MB.
# needs: root
# except: oldest: with 2 MB gaps in each library, the untraced program is over the limit.
. "${0%/*}/../case.sh"
compile app <<'C'
#include <sys/mman.h>
#include "tests/cases/case.h"
int main(void)
{
    char *secrets = mmap(NULL, 4096, 3, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(madvise(secrets, 4096, MADV_WIPEONFORK) == 0 && mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    CHECK(madvise(secrets, 4096, MADV_DONTNEED) < 0); /* which only locked memory refuses */
    churn(500000);
    CHECK(sink = malloc(3 << 20));
    SAY("locked");
}
C
as_user() { prlimit --memlock=8388608 setpriv --reuid 65534 --regid 65534 --clear-groups "$@"; }
expect "$(as_user ./app)" locked
expect "$(as_user env LIBTRACE_OUTPUT=t.pftrace LD_PRELOAD="$library" ./app 2>err)" locked
await t.pftrace
expect "$(as_user env LIBTRACE_LEAKS=all LIBTRACE_OUTPUT=all.pftrace LD_PRELOAD="$library" ./app 2>err)" locked
await all.pftrace
