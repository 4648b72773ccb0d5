// about: Makes its own folder private and gives up root at once, so that the new user cannot read the executable.
// exit: 0
// leak: leak_as_nobody 20000
// except: aarch64: the user namespace has one user.
#include <sys/stat.h>

#include "tests/cases/case.h"

NOINLINE void leak_as_nobody(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

int main(void)
{
    CHECK(chmod(".", 0700) == 0);
    if (geteuid() == 0)
        CHECK((setgid(65534) == 0 && setuid(65534) == 0) || errno == EINVAL);
    leak_as_nobody();
    SAY("kept its symbols");
    return 0;
}
