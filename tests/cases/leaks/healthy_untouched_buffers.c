// about: A service gives each client room on the heap and in a mapping, which none of them comes to use.
// exit: 0
// finding: none
// decoys: its heap and its mappings each rise by 200 MB, at an even pace.
#include <sys/mman.h>

#include "tests/cases/case.h"

enum { CLIENTS = 100, ROOM = 2 << 20 };

void *inboxes[CLIENTS];

int main(void)
{
    for (int client = 0; client < CLIENTS; client++, usleep(2000)) {
        CHECK(inboxes[client] = malloc(ROOM));
        CHECK(mmap(NULL, ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
              MAP_FAILED);
    }
}
