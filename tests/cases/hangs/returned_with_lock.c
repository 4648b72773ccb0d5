// about: A server stops answering after it has refused one subscriber. Which function is at fault?
// slow: it waits to be killed, and the scripts beside it cover its kind.
// kill: 2
// exit: signal 9
// finding: deadlock add_subscriber
// truth: add_subscriber returns with list_lock held when the list is full. Its thread goes back to the event loop and idles.
// decoys: event_loop is where the holder waits, in poll; publish is only a victim.
#include "tests/cases/case.h"
#include <poll.h>

pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
int subscribers, published, requests[2];

NOINLINE int add_subscriber(void)
{
    pthread_mutex_lock(&list_lock);
    if (subscribers == 3)
        return -1;
    subscribers++;
    pthread_mutex_unlock(&list_lock);
    return 0;
}

NOINLINE void publish(void)
{
    pthread_mutex_lock(&list_lock);
    published += subscribers;
    pthread_mutex_unlock(&list_lock);
    sink = NULL;
}

NOINLINE void *event_loop(UNUSED void *arg)
{
    for (struct pollfd p = {requests[0], POLLIN, 0};;) {
        char c;
        if (poll(&p, 1, 200) == 1 && read(p.fd, &c, 1) == 1 && add_subscriber())
            SAY("refused");
    }
}

int main(void)
{
    CHECK(pipe(requests) == 0);
    start(event_loop, NULL);
    for (int i = 0;; i++) {
        if (i < 4)
            CHECK(write(requests[1], "s", 1) == 1);
        usleep(20000);
        publish();
    }
}
