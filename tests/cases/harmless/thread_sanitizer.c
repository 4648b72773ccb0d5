// about: A program without races, built with ThreadSanitizer, has two threads that make the same call.
// flags: -fsanitize=thread
// exit: 0
#include "tests/cases/case.h"

static void *look(UNUSED void *unused)
{
    for (int i = 0; i < 10; i++)
        CHECK(access("/", F_OK) == 0);
    return NULL;
}

int main(void)
{
    pthread_t first = start(look, NULL), second = start(look, NULL);
    join(first);
    join(second);
}
