// about: main returns while another thread prints. From glibc 2.38 or so, exit takes that stream's lock.
// note: Shows its fault only on a newer glibc than 2.36.
// exit: 0
#include "tests/cases/case.h"

static void *log_forever(void *file)
{
    for (;;)
        fputs("a line of the log\n", file);
}

int main(void)
{
    FILE *file = fopen("/dev/null", "w");
    CHECK(file && setvbuf(file, NULL, _IOLBF, 0) == 0);
    start(log_forever, file);
    churn(100000);
    return 0;
}
