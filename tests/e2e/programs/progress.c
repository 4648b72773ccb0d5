/* Two threads allocate and write until killed. Each counts its finished rounds in the file
 * "progress", which therefore tells what a recording must hold. */
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>

#include "tests/cases/case.h"

enum { THREADS = 2, BLOCK_BYTES = 100000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int output;

NOINLINE void *work(void *counter)
{
    for (volatile uint64_t *rounds = counter;; ++*rounds) {
        void *block = malloc(BLOCK_BYTES);
        pthread_mutex_lock(&lock);
        CHECK(block && write(output, "round", 5) == 5);
        pthread_mutex_unlock(&lock);
        free(block);
    }
}

int main(void)
{
    size_t bytes = THREADS * sizeof(uint64_t);
    int fd = open("progress", O_RDWR | O_CREAT | O_TRUNC, 0644);
    CHECK(ftruncate(fd, bytes) == 0);
    uint64_t *counters = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    output = open("/dev/null", O_WRONLY);
    CHECK(counters != MAP_FAILED && output >= 0);
    SAY("ready");
    start(work, &counters[1]);
    work(&counters[0]);
}
