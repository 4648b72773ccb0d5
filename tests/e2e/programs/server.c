/* For each line of input it keeps a block of that many bytes, and says "done". An empty line makes
 * it deadlock; "close" closes stderr. */
#include <string.h>

#include "tests/cases/case.h"

pthread_mutex_t left_lock = PTHREAD_MUTEX_INITIALIZER, right_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold;

NOINLINE void keep(size_t bytes)
{
    CHECK(sink = malloc(bytes));
}

NOINLINE void *cross(void *from_left)
{
    pthread_mutex_lock(from_left ? &left_lock : &right_lock);
    pthread_barrier_wait(&both_hold);
    pthread_mutex_lock(from_left ? &right_lock : &left_lock);
    return NULL;
}

int main(void)
{
    char line[32];
    SAY("ready");
    while (fgets(line, sizeof line, stdin)) {
        if (*line == '\n') {
            CHECK(pthread_barrier_init(&both_hold, NULL, 2) == 0);
            start(cross, line);
            start(cross, NULL);
        } else if (strcmp(line, "close\n") == 0) {
            CHECK(close(STDERR_FILENO) == 0);
        } else {
            keep(strtoul(line, NULL, 10));
        }
        SAY("done");
    }
    return 0;
}
