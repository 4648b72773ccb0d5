// about: main returns while a worker spins at the very end of a small stack, with no room for a signal.
// exit: 0
#include "tests/cases/case.h"

static volatile int spinning;

static void *spin_at_the_end(UNUSED void *unused)
{
    pthread_attr_t attributes;
    char *bottom, here;
    size_t bytes;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
    CHECK(pthread_attr_getstack(&attributes, (void **)&bottom, &bytes) == 0);
    volatile char filler[&here - bottom - 400];
    for (filler[0] = 0;; spinning = 1)
        continue;
    return NULL;
}

int main(void)
{
    pthread_t thread;
    pthread_attr_t small;
    CHECK(pthread_attr_init(&small) == 0 && pthread_attr_setstacksize(&small, 128 << 10) == 0);
    CHECK(pthread_create(&thread, &small, spin_at_the_end, NULL) == 0);
    while (!spinning)
        usleep(1000);
}
