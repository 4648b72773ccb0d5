/* Memory workload: threads allocate, read and wait, and the process prints how much private memory
 * it has, in KiB, while all of them are alive.
 *
 *   usage: resident [threads]
 */
#include <fcntl.h>
#include <string.h>

#include "tests/cases/case.h"

static pthread_barrier_t warm, measured;

static void exercise(void)
{
    char byte;
    int fd = open("/dev/zero", O_RDONLY);
    churn(10000);
    CHECK(read(fd, &byte, 1) == 1 && close(fd) == 0);
}

static void *work(void *unused)
{
    exercise();
    pthread_barrier_wait(&warm);
    pthread_barrier_wait(&measured);
    return unused;
}

int main(int argc, char **argv)
{
    unsigned threads = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
    CHECK(pthread_barrier_init(&warm, NULL, threads + 1) == 0);
    CHECK(pthread_barrier_init(&measured, NULL, threads + 1) == 0);
    for (unsigned i = 0; i < threads; i++)
        CHECK(pthread_detach(start(work, NULL)) == 0);
    exercise();
    pthread_barrier_wait(&warm);

    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    CHECK(status);
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "RssAnon:", strlen("RssAnon:")) == 0)
            printf("%ld\n", strtol(line + strlen("RssAnon:"), NULL, 10));
    fclose(status);
    pthread_barrier_wait(&measured);
    return 0;
}
