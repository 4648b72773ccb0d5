#!/bin/bash
# about: libc reads a short /etc/hosts anew for each lookup. No buffer of the program's could save those reads.
# needs: root
. "${0%/*}/../case.sh"
compile ask <<'END'
#include <netdb.h>
#include <nss.h>

#include "tests/cases/case.h"

int main(void)
{
    CHECK(__nss_configure_lookup("hosts", "files") == 0);
    for (int i = 0; i < 3000; i++)
        CHECK(gethostbyname("localhost"));
}
END
echo '127.0.0.1 localhost' >hosts
trace unshare --mount sh -c 'mount --bind hosts /etc/hosts && exec ./ask'
expect "$(report '.files[] | select(.path == "/etc/hosts") | .read_bytes')" 60000
expect "$(report '[.findings[] | select(.kind == "small-io")] | length')" 0
