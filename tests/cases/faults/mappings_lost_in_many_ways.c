// about: Mappings are lost with their handles, behind freed handles, between kept ones and as a chain. Those of a packed table and of a kept chain are not.
// exit: 0
// report: [.findings[] | select(.message | test("unmapped")) | .function] | sort | .[] => between_kept chained with_freed_handle with_lost_handle
// note: The first mapping takes the address of one that the loader has dropped, and to which it still points.
#include <string.h>
#include <sys/mman.h>

#include "tests/cases/case.h"

enum { COUNT = 20, BYTES = 64 << 10 };

struct handle {
    long id, size;
    void *volatile bytes;
};

static void *volatile kept[COUNT], *volatile chain;
static volatile struct __attribute__((packed)) {
    char kind;
    void *bytes;
} packed[COUNT];

#define MAPPER(name)                                                                       \
    NOINLINE void *name(void *link)                                                        \
    {                                                                                      \
        void **bytes =                                                                     \
            mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); \
        CHECK(bytes != MAP_FAILED);                                                        \
        memset(bytes, __LINE__, BYTES);                                                    \
        *bytes = link;                                                                     \
        return sink = bytes;                                                               \
    }

MAPPER(keep)
MAPPER(chained)
MAPPER(between_kept)
MAPPER(with_lost_handle)
MAPPER(with_freed_handle)

NOINLINE void lose(void)
{
    struct handle *handles[COUNT];
    void *lost_chain = NULL;
    for (int i = 0; i < COUNT; i++) {
        packed[i].bytes = keep(NULL);
        chain = keep(chain);
    }
    for (int i = 0; i < COUNT; i++) {
        kept[i] = keep(NULL);
        between_kept(NULL);
        lost_chain = chained(lost_chain);
        struct handle *dropped = calloc(1, sizeof *dropped);
        CHECK(dropped && (handles[i] = calloc(1, sizeof **handles)));
        dropped->bytes = with_lost_handle(NULL);
        handles[i]->bytes = with_freed_handle(NULL);
    }
    for (int i = 0; i < COUNT; i++)
        free(handles[i]);
    sink = NULL;
}

NOINLINE void wipe_stack(void)
{
    explicit_bzero((char[20000]){0}, 20000);
}

int main(void)
{
    lose();
    wipe_stack();
}
