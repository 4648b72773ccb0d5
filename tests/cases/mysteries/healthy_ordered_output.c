// about: Two workers take turns to write whole blocks to a pipe whose reader is slow.
// exit: 0
// finding: none
// truth: The reader sets the pace. Without output_lock the workers would wait in write instead, for as long, and mix their blocks.

#include "tests/cases/case.h"

pthread_mutex_t output_lock = PTHREAD_MUTEX_INITIALIZER;
int ends[2];
char block[1 << 17];

NOINLINE void emit_block(void)
{
    pthread_mutex_lock(&output_lock);
    CHECK(write(ends[1], block, sizeof block) == sizeof block);
    pthread_mutex_unlock(&output_lock);
    sink = NULL;
}

void *worker(UNUSED void *arg)
{
    for (int i = 0; i < 20; i++)
        emit_block(), usleep(200);
    return NULL;
}

int main(void)
{
    CHECK(pipe(ends) == 0);
    pid_t reader = fork();
    if (!reader) {
        close(ends[1]);
        while (read(ends[0], block, 1 << 16) > 0)
            usleep(5000);
        _exit(0);
    }
    pthread_t a = start(worker, NULL), b = start(worker, NULL);
    join(a), join(b);
    close(ends[1]);
    reap(reader, 0);
    SAY("done");
}
