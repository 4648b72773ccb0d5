// about: A library's constructor reads a file through stdio, and sleeps. Both count.
// plugin: libconfig.so -DLIBRARY
// flags: -L. -lconfig -Wl,-rpath,$ORIGIN
// exit: 0
// report: [.top.io[] | select(.function == "read_config" and .call == "read")] | length => 1
// report: .time_parts[] | select(.call == "usleep") | .function, .time_ns > 40e6 => read_config true
#include "tests/cases/case.h"

#ifdef LIBRARY
__attribute__((constructor)) static void read_config(void)
{
    FILE *file = fopen("/dev/zero", "r");
    CHECK(file && fgetc(file) == 0 && fclose(file) == 0);
    CHECK(usleep(50000) == 0);
}

int look_up(void)
{
    return 0;
}
#else
int look_up(void);

int main(void)
{
    return look_up();
}
#endif
