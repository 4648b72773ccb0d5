/* For each word of input it does one thing that a profile shows, and says "done". */
#include <string.h>
#include <time.h>

#include "tests/cases/case.h"

enum { BLOCK_BYTES = 100000, KEPT_BLOCKS = 3 };

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static void *kept[KEPT_BLOCKS];

NOINLINE void keep(void)
{
    for (int i = 0; i < KEPT_BLOCKS; i++)
        CHECK(kept[i] = malloc(BLOCK_BYTES));
}

NOINLINE void release(void)
{
    for (int i = 0; i < KEPT_BLOCKS; i++)
        free(kept[i]);
}

NOINLINE void *pass_gate(void *unused)
{
    pthread_mutex_lock(&gate);
    pthread_mutex_unlock(&gate);
    return unused;
}

/* glibc sets a mutex's word to 2 when a thread is about to wait for it. */
NOINLINE void hold_gate(void)
{
    pthread_mutex_lock(&gate);
    pthread_t thread = start(pass_gate, NULL);
    do
        usleep(20000);
    while (__atomic_load_n(&gate.__data.__lock, __ATOMIC_RELAXED) != 2);
    pthread_mutex_unlock(&gate);
    join(thread);
}

NOINLINE void compute(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;)
        for (volatile int i = 0; i < 1000000; i++)
            continue;
}

NOINLINE void keep_in_child(void)
{
    pid_t child = fork();
    if (!child) {
        keep();
        _exit(0);
    }
    reap(child, 0);
}

int main(void)
{
    static const struct {
        const char *line;
        void (*act)(void);
    } acts[] = {{"keep\n", keep},
                {"release\n", release},
                {"lock\n", hold_gate},
                {"compute\n", compute},
                {"child\n", keep_in_child}};
    SAY("ready");
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        for (size_t i = 0; i < sizeof acts / sizeof *acts; i++)
            if (strcmp(line, acts[i].line) == 0)
                acts[i].act();
        churn(1000);
        SAY("done");
    }
    return 0;
}
