#!/bin/bash
# about: Two files each have a static mutex called lock. They are two findings, also once a stripped trace has been given names.
# needs: objcopy
. "${0%/*}/../case.sh"
cat >part.c <<'C'
#include "tests/cases/case.h"
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
void *WORK(void *unused)
{
    for (int i = 0; i < 30; i++, usleep(1000))
        CHECK(!pthread_mutex_lock(&lock) && !usleep(20000) && !pthread_mutex_unlock(&lock));
    return unused;
}
C
compile journal.o -c -DWORK=write_journal <part.c
compile index.o -c -DWORK=update_index <part.c
compile whole -Wl,--build-id -x none journal.o index.o <<'C'
#include "tests/cases/case.h"
void *write_journal(void *unused), *update_index(void *unused);
int main(void)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        threads[i] = start(i % 2 ? write_journal : update_index, NULL);
    for (int i = 0; i < 4; i++)
        join(threads[i]);
}
C
holders() { report '[.findings[] | select(.message | startswith("lock: ")) | .function] | sort[]'; }
trace ./whole
expect "$(holders)" 'update_index write_journal'
mkdir debug && objcopy --strip-all whole app && mv whole debug/app
trace ./app
"$libtrace" symbolize --debug-dir debug t.pftrace >/dev/null 2>&1 || fail "symbolize failed"
expect "$(holders)" 'update_index write_journal'
