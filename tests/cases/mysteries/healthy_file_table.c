// about: A store opens each of its segments when it first needs it, and keeps it open.
// exit: 0
// finding: none
// truth: Its descriptors rise to the end, but there is one for each file, and it goes on using them.
#include <fcntl.h>

#include "tests/cases/case.h"

enum { SEGMENTS = 100 };

int segments[SEGMENTS];

NOINLINE void touch_segment(int number)
{
    char name[32];
    snprintf(name, sizeof name, "segment-%d", number);
    if (!segments[number])
        CHECK((segments[number] = open(name, O_RDWR | O_CREAT, 0600)) > 0 && unlink(name) == 0);
    CHECK(pwrite(segments[number], name, sizeof name, 0) == sizeof name);
}

int main(void)
{
    for (int newest = 0; newest < SEGMENTS; newest++, usleep(1000)) {
        touch_segment(newest);
        touch_segment(newest / 2);
    }
}
