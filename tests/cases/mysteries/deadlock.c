// about: This bank service hangs for ever and has to be killed. Which function takes its locks in the wrong order?
// kill: 0
// exit: signal 9
// finding: deadlock audit_accounts post_transfer
// truth: everyone takes accounts_lock, then ledger_lock (post_transfer, 1000 times before the hang); audit_accounts does the reverse.
//   The cycle is audit_accounts <-> post_transfer. Both FIRST locks are uncontended and taken in
//   wrappers that have returned.
// decoys: read_balance blocks behind the cycle without being in it; idle_mailer waits on a condvar; main waits in join.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/noinline.h"

pthread_mutex_t accounts_lock = PTHREAD_MUTEX_INITIALIZER, ledger_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t mail_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t mail_ready = PTHREAD_COND_INITIALIZER;
long balance, entries;
atomic_int stage; /* makes the unlucky interleaving happen on every run */

static void await_stage(int s)
{
    while (stage < s)
        usleep(500);
}

NOINLINE void open_accounts(void)
{
    if (pthread_mutex_lock(&accounts_lock))
        abort();
}
NOINLINE void open_ledger(void)
{
    if (pthread_mutex_lock(&ledger_lock))
        abort();
}

NOINLINE void post_transfer(int n)
{
    open_accounts();
    if (n == 1000) {
        stage = 1;
        await_stage(2);
    }
    open_ledger();
    balance += n;
    pthread_mutex_unlock(&ledger_lock);
    pthread_mutex_unlock(&accounts_lock);
    entries++;
}

NOINLINE long audit_accounts(void)
{
    open_ledger();
    stage = 2;
    open_accounts();
    long b = balance;
    pthread_mutex_unlock(&accounts_lock);
    pthread_mutex_unlock(&ledger_lock);
    return b;
}

NOINLINE long read_balance(void)
{
    open_accounts();
    long b = balance;
    pthread_mutex_unlock(&accounts_lock);
    return b;
}

NOINLINE void *teller(void *a)
{
    for (int n = 0; n <= 1000; n++)
        post_transfer(n);
    return a;
}
NOINLINE void *auditor(void *a)
{
    await_stage(1);
    printf("%ld\n", audit_accounts());
    return a;
}
NOINLINE void *kiosk(void *a)
{
    await_stage(2);
    printf("%ld\n", read_balance());
    return a;
}

NOINLINE void *idle_mailer(void *a)
{
    pthread_mutex_lock(&mail_lock);
    while (stage < 3)
        pthread_cond_wait(&mail_ready, &mail_lock);
    pthread_mutex_unlock(&mail_lock);
    return a;
}

int main(void)
{
    void *(*run[])(void *) = {teller, auditor, kiosk, idle_mailer};
    pthread_t t[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&t[i], NULL, run[i], NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(t[i], NULL);
    return 0;
}
