#!/bin/bash
# about: A lookup's module sleeps and makes a lookup of its own. All of the time is in the totals, and none of it twice.
. "${0%/*}/../case.sh"
compile libnss_slow.so.2 -shared -fPIC <<'END'
#include <grp.h>
#include <nss.h>
#include <pwd.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
enum nss_status _nss_slow_getgrgid_r(void) { usleep(100000); return NSS_STATUS_NOTFOUND; }
enum nss_status _nss_slow_getpwuid_r(void)
{
    getgrgid(0);
    syscall(SYS_nanosleep, &(struct timespec){0, 100000000}, NULL); /* which has no hook */
    return NSS_STATUS_NOTFOUND;
}
END
compile ask <<'END'
#include <nss.h>
#include <pwd.h>
int main(void)
{
    return __nss_configure_lookup("passwd", "slow") || __nss_configure_lookup("group", "slow") || getpwuid(0);
}
END
LD_LIBRARY_PATH=$work trace --min-wait-time 0 -- ./ask
whole_ns=$(sql "select dur from slice where name = 'getpwuid'")
counted_ns=$(report '[.top.io[], .top.wait[] | .time_ns] | add')
expect "$(report '.files[] | select(.path == "user lookup") | .time_ns >= 1e8')" true
expect "$(jq -n "$whole_ns >= 2e8 and ($counted_ns - $whole_ns | fabs) < 1e6")" true
