// about: A flood of short calls laps the ring many times after one slow call, which stays on the timeline.
// exit: 0
// env: LIBTRACE_BUFFER_SIZE=64K
// env: LIBTRACE_MIN_WAIT_TIME=0
// sql: select count(*), min(dur) >= 1.1e7 from slice where name = 'usleep' => 1 1
// sql: select count(*) < 2000 from slice where name = 'access' => 1
#include "tests/cases/case.h"

int main(void)
{
    usleep(12000);
    for (int i = 0; i < 20000; i++)
        CHECK(access("/", F_OK) == 0);
}
