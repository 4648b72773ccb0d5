// about: Blocks whose only pointers lie past their end, in a stream, in packed structs, in a script's integer, in a timer and in memory that a fork wipes.
// exit: 0
// finding: none
// report: .processes[0].heap.unreachable_bytes => 0
// flags: -lrt
#include <csignal>
#include <cstdint>
#include <cstring>
#include <sys/mman.h>

#include "tests/cases/case.h"

struct Row {
    ~Row()
    {
        sink = this;
    }
};

struct __attribute__((packed)) Packed {
    char kind;
    Packed *next;
};

static Row *volatile no_rows;
static volatile Packed list;
static volatile uintptr_t doubled;
static FILE *volatile output;
static void *volatile *volatile secrets;

NOINLINE void keep()
{
    volatile int count = 0;
    no_rows = new Row[count];
    CHECK(output = fopen("/dev/null", "w"));
    CHECK(setvbuf(output, static_cast<char *>(malloc(9000)), _IOFBF, 9000) == 0);
    fputs("row", output);
    for (int i = 0; i < 100; i++)
        list.next = new Packed{'p', list.next};
    doubled = reinterpret_cast<uintptr_t>(calloc(1, 5000)) * 2 + 1;

    sigevent event = {};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = SIGUSR1;
    event.sigev_value.sival_ptr = calloc(1, 6000);
    static timer_t timer;
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);

    size_t page_bytes = getpagesize();
    void *page =
        mmap(nullptr, page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED && madvise(page, page_bytes, MADV_WIPEONFORK) == 0);
    secrets = static_cast<void **>(page);
    secrets[3] = calloc(1, 7000);
}

NOINLINE void wipe_stack()
{
    char old[20000];
    explicit_bzero(old, sizeof old);
}

int main()
{
    keep();
    wipe_stack();
}
