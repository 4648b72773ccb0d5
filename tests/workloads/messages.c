/* Two threads pass small messages: one way through a short queue, and back through a pipe.
 * Usage: messages [scale] */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { USUAL_MESSAGES = 400000, IN_FLIGHT = 16 };

static struct {
    pthread_mutex_t lock;
    pthread_cond_t has_message;
    uint64_t messages[IN_FLIGHT];
    long put, taken;
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER, .has_message = PTHREAD_COND_INITIALIZER};

static int replies[2];
static long count;

static void put(uint64_t message)
{
    pthread_mutex_lock(&queue.lock);
    queue.messages[queue.put++ % IN_FLIGHT] = message;
    pthread_mutex_unlock(&queue.lock);
    pthread_cond_signal(&queue.has_message);
}

static uint64_t take(void)
{
    pthread_mutex_lock(&queue.lock);
    while (queue.taken == queue.put)
        pthread_cond_wait(&queue.has_message, &queue.lock);
    uint64_t message = queue.messages[queue.taken++ % IN_FLIGHT];
    pthread_mutex_unlock(&queue.lock);
    return message;
}

static void *answer(void *unused)
{
    for (long i = 0; i < count; i++) {
        uint64_t reply = take() * 0x9e3779b97f4a7c15u;
        if (write(replies[1], &reply, sizeof reply) != sizeof reply)
            exit(1);
    }
    return unused;
}

int main(int argc, char **argv)
{
    count = (long)(USUAL_MESSAGES * (argc > 1 ? strtod(argv[1], NULL) : 1));
    pthread_t answerer;
    if (pipe(replies) != 0 || pthread_create(&answerer, NULL, answer, NULL) != 0)
        return 1;
    uint64_t sum = 0, reply;
    for (long sent = 0, received = 0; received < count; received++) {
        while (sent < count && sent - received < IN_FLIGHT)
            put(sent++);
        if (read(replies[0], &reply, sizeof reply) != sizeof reply)
            return 1;
        sum ^= reply;
    }
    pthread_join(answerer, NULL);
    printf("%ld messages, checksum %llx\n", count, (unsigned long long)sum);
    return 0;
}
