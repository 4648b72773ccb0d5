// about: An initializer throws, is cancelled, or runs in C11's call_once, while another thread waits.
// truth: Only the three waiters are recorded, and each takes over from an initializer that failed.
// exit: 0
// finding: none
// sql: select name, extract_arg(arg_set_id, 'debug.caller') glob 'wait_for_it (*' from slice where name glob '*once' order by ts => pthread_once 1; pthread_once 1; call_once 1
#include <threads.h>

#include <atomic>
#include <initializer_list>

#include "tests/cases/await.h"

enum Ending { THROWS, CANCELLED, RETURNS };

static pthread_once_t onces[] = {PTHREAD_ONCE_INIT, PTHREAD_ONCE_INIT};
static once_flag flag = ONCE_FLAG_INIT;
static Ending ending;
static std::atomic<int> runs;
static std::atomic<bool> is_waiting;

static void initialize()
{
    if (runs++)
        return;
    AWAIT(is_waiting && sleeps(getpid()));
    usleep(20000);
    if (ending == THROWS)
        throw 1;
    if (ending == CANCELLED) {
        pthread_cancel(pthread_self());
        pthread_testcancel();
    }
}

static void *run_it(void *)
{
    try {
        if (ending == RETURNS)
            call_once(&flag, initialize);
        else
            pthread_once(&onces[ending], initialize);
    } catch (int) {
        SAY("caught");
    }
    return nullptr;
}

NOINLINE void wait_for_it()
{
    while (!runs)
        sched_yield();
    is_waiting = true;
    if (ending == RETURNS)
        call_once(&flag, initialize);
    else
        CHECK(pthread_once(&onces[ending], initialize) == 0);
    CHECK(runs == (ending == RETURNS ? 1 : 2));
}

int main()
{
    for (Ending each : {THROWS, CANCELLED, RETURNS}) {
        ending = each;
        runs = 0;
        is_waiting = false;
        pthread_t runner = start(run_it, nullptr);
        wait_for_it();
        CHECK((join(runner) == PTHREAD_CANCELED) == (ending == CANCELLED));
        run_it(nullptr);
    }
}
