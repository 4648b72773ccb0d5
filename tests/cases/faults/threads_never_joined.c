// about: A server's address space grows by 8 MB with each session. Which function is at fault?
// exit: 0
// finding: unreaped open_session
// report: .findings[0].message | test("join|detach") => true
// report: .findings[] | .kind, .count => unreaped 300
// truth: open_session starts a joinable thread for each session, and nobody joins or detaches it. 300 stacks stay mapped.
// decoys: run_session starts a helper and joins it. glibc hands that helper's stack, and a small heap block, to the next session.
#include <semaphore.h>

#include "tests/cases/case.h"

sem_t ended;

NOINLINE void *send_updates(UNUSED void *arg)
{
    return NULL;
}

NOINLINE void *run_session(UNUSED void *arg)
{
    pthread_t helper;
    CHECK(pthread_create(&helper, NULL, send_updates, NULL) == 0);
    join(helper);
    sem_post(&ended);
    return NULL;
}

NOINLINE void open_session(void)
{
    pthread_t session;
    CHECK(pthread_create(&session, NULL, run_session, NULL) == 0);
}

int main(void)
{
    sem_init(&ended, 0, 0);
    for (int i = 0; i < 300; i++) {
        open_session();
        sem_wait(&ended);
        usleep(2000);
    }
    SAY("stopped");
}
