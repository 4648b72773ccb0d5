// about: A runner waits for a job, works on it for 0.3 s, and waits again. Long turns are its normal life.
// exit: 0
// finding: none
#include <poll.h>

#include "tests/cases/compute.h"

int main(void)
{
    for (int job = 0; job < 5; job++) {
        CHECK(poll(NULL, 0, 50) == 0);
        COMPUTE(300);
    }
}
