/* Linked statically, so that nothing can be preloaded into it. */
#include "tests/cases/case.h"

int main(void)
{
    CHECK(sink = malloc(20000));
    SAY("static");
    return 0;
}
