// about: This file server keeps its 40 latest files open and mapped, and answers over a socket. Nothing is wrong.
// exit: 0
// finding: none
// decoys: cache_file opens and maps from start to end, and 40 of each are left at exit; every request and reply is 8 B.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "tests/cases/case.h"

enum { SLOTS = 40, VIEW = 1 << 20 };
struct entry {
    int fd;
    void *view;
} cache[SLOTS];

NOINLINE void cache_file(long id)
{
    struct entry *entry = &cache[id % SLOTS];
    if (entry->view)
        CHECK(close(entry->fd) == 0 && munmap(entry->view, VIEW) == 0);
    char path[32];
    snprintf(path, sizeof path, "page-%ld", id);
    CHECK((entry->fd = open(path, O_RDWR | O_CREAT, 0600)) >= 0 && unlink(path) == 0);
    CHECK((entry->view = mmap(NULL, VIEW, PROT_READ, MAP_SHARED, entry->fd, 0)) != MAP_FAILED);
}

NOINLINE void *serve(void *socket)
{
    for (long id; read(*(int *)socket, &id, sizeof id) == sizeof id;) {
        if (id % 5 == 0)
            cache_file(id / 5);
        CHECK(write(*(int *)socket, &id, sizeof id) == sizeof id);
    }
    return NULL;
}

int main(void)
{
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    pthread_t server = start(serve, &ends[1]);
    for (long id = 0, reply; id < 3000; id++)
        CHECK(write(ends[0], &id, sizeof id) > 0 && read(ends[0], &reply, sizeof reply) > 0);
    CHECK(close(ends[0]) == 0);
    join(server);
}
