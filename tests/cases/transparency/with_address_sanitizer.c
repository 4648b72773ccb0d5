// about: Built with AddressSanitizer, whose runtime refuses to start unless it comes first among the libraries.
// flags: -fsanitize=address
// exit: 0
// except: aarch64: the emulated system has no sanitizer runtime.
#include "tests/cases/case.h"

static void *worker(void *arg)
{
    churn(1000);
    return arg;
}

int main(void)
{
    join(start(worker, NULL));
    puts("ran under the sanitizer");
    return 0;
}
