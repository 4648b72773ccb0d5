// about: A server takes seconds to stop. Which function holds it up?
// exit: 0
// report: .critical_path.parts[0].function => expire_sessions
// truth: expire_sessions sleeps for 3 s between rounds, and cannot be woken. stop_server has to wait for it.
// decoys: stop_server parks the workers on pause_lock while it joins, which costs nothing.
#include "tests/cases/case.h"

pthread_mutex_t pause_lock = PTHREAD_MUTEX_INITIALIZER;
volatile int stopping;
pthread_t workers[3], expirer;

NOINLINE void *expire_sessions(UNUSED void *arg)
{
    while (!stopping)
        sleep(3);
    return NULL;
}

NOINLINE void *work(UNUSED void *arg)
{
    while (!stopping)
        usleep(5000);
    pthread_mutex_lock(&pause_lock);
    pthread_mutex_unlock(&pause_lock);
    return NULL;
}

NOINLINE void stop_server(void)
{
    pthread_mutex_lock(&pause_lock);
    stopping = 1;
    join(expirer);
    pthread_mutex_unlock(&pause_lock);
    for (int i = 0; i < 3; i++)
        join(workers[i]);
}

int main(void)
{
    expirer = start(expire_sessions, NULL);
    for (int i = 0; i < 3; i++)
        workers[i] = start(work, NULL);
    usleep(400000);
    stop_server();
    SAY("stopped");
}
