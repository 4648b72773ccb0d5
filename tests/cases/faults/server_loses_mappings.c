// about: A server maps a buffer for each request and drops it. That is growth, and it is unreachable.
// exit: 0
// report: .findings[] | select(.kind == "growth" or .kind == "leak") | .function, .unreachable => render_page true
#include <poll.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/cases/case.h"

NOINLINE void render_page(void)
{
    char *page = mmap(NULL, 64 << 10, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    memset(page, 'p', 64 << 10);
    __asm__ volatile("" : : "r"(page) : "memory");
}

int main(void)
{
    for (int request = 0; request < 300; request++) {
        poll(NULL, 0, 2);
        render_page();
    }
}
