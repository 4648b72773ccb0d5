// about: Three threads pass records through two short queues. The timeline holds only the last moments.
// env: LIBTRACE_BUFFER_SIZE=16K
// exit: 0
// finding: none
// report: [.critical_path.parts[] | select(.function == "fetch_record").time_ns] | add > 1200e6 => true
// report: [.critical_path.parts[] | select(.function == "store_record").time_ns] | add > 600e6 => true
// report: [.critical_path.parts[] | select(.function == "send_heartbeat").time_ns] | add < 100e6 => true
// truth: For 400 records the first stage is the slow one, by 2 s in all. For the last 200 it is the third, by 1 s.
// decoys: The heartbeat sleeps longest of all, and signals a condition variable of its own all the time.
#include "tests/cases/case.h"

enum { RECORDS = 600, TURN = 400, ROOM = 4 };

struct queue {
    pthread_mutex_t lock;
    pthread_cond_t has_room, has_record;
    int count;
} queues[2];
pthread_cond_t beat;

static void put(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    while (queue->count == ROOM)
        pthread_cond_wait(&queue->has_room, &queue->lock);
    queue->count++;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->has_record);
}

static void take(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    while (!queue->count)
        pthread_cond_wait(&queue->has_record, &queue->lock);
    queue->count--;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_broadcast(&queue->has_room);
}

NOINLINE void fetch_record(int i)
{
    CHECK(i >= TURN || usleep(5000) == 0);
}
NOINLINE void store_record(int i)
{
    CHECK(i < TURN || usleep(5000) == 0);
}

NOINLINE void *send_heartbeat(UNUSED void *arg)
{
    for (;;) {
        usleep(1000);
        pthread_cond_signal(&beat);
    }
}

NOINLINE void *fetcher(void *arg)
{
    for (int i = 0; i < RECORDS; i++)
        fetch_record(i), put(&queues[0]);
    return arg;
}

NOINLINE void *parser(void *arg)
{
    for (int i = 0; i < RECORDS; i++)
        take(&queues[0]), put(&queues[1]);
    return arg;
}

NOINLINE void *storer(void *arg)
{
    for (int i = 0; i < RECORDS; i++)
        take(&queues[1]), store_record(i);
    return arg;
}

int main(void)
{
    start(send_heartbeat, NULL);
    pthread_t stages[] = {start(fetcher, NULL), start(parser, NULL), start(storer, NULL)};
    for (int i = 0; i < 3; i++)
        join(stages[i]);
    SAY("done");
}
