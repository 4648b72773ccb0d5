// about: A server near the kernel's limit on mappings starts 500 threads, which only sleep. They fit untraced.
// truth: A thread costs two mappings, and there is room for three and a half. Threads that do not compute need no signal stack.
// exit: 0
// env: LIBTRACE_CPU=1
// except: aarch64: qemu-user has mappings of its own, and hides them.
#include "tests/cases/case.h"
#include <sys/mman.h>

enum { THREADS = 500, ROOM = THREADS * 7 / 2 };
static pthread_barrier_t all;

static void *await_client(UNUSED void *unused)
{
    pthread_barrier_wait(&all);
    return NULL;
}

/* Stands for the stacks of 32,000 more threads, or for a search engine's mapped files. */
static void use_mappings_but(long room)
{
    long limit, used = 0, page = sysconf(_SC_PAGESIZE);
    FILE *file = fopen("/proc/sys/vm/max_map_count", "r");
    CHECK(file && fscanf(file, "%ld", &limit) == 1 && !fclose(file));
    if (limit > 2000000)
        return;
    CHECK(file = fopen("/proc/self/maps", "r"));
    for (int c; (c = getc(file)) != EOF;)
        used += c == '\n';
    fclose(file);
    long count = limit - used - room;
    char *area =
        mmap(NULL, count * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(area != MAP_FAILED);
    for (long i = 1; i < count; i += 2)
        CHECK(mprotect(area + i * page, page, PROT_READ) == 0);
}

int main(void)
{
    static pthread_t threads[THREADS];
    use_mappings_but(ROOM);
    pthread_barrier_init(&all, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++) {
        threads[i] = start(await_client, NULL);
        usleep(100);
    }
    pthread_barrier_wait(&all);
    for (int i = 0; i < THREADS; i++)
        join(threads[i]);
    SAY("served");
}
