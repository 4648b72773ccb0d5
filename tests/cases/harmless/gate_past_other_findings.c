// about: Five functions leak descriptors, and a sixth leaks 40 MB. No finding may crowd out another.
// exit: 0
// report: [.findings[] | select(.kind == "growth") | .function][] => remember_order
// report: [.findings[] | select(.kind == "fd-leak")] | length => 5
#include <fcntl.h>
#include <string.h>

#include "tests/cases/case.h"

#define FETCH(name)                                \
    NOINLINE void fetch_##name(void)               \
    {                                              \
        CHECK(open("/etc/passwd", O_RDONLY) >= 0); \
    }
FETCH(alpha)
FETCH(beta)
FETCH(gamma)
FETCH(delta)
FETCH(omega)

NOINLINE void remember_order(void)
{
    CHECK(sink = malloc(400000));
    memset(sink, 1, 400000);
}

int main(void)
{
    for (int i = 0; i < 100; i++) {
        fetch_alpha(), fetch_beta(), fetch_gamma(), fetch_delta(), fetch_omega();
        remember_order();
        usleep(8000);
    }
}
