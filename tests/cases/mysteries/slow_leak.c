// about: This message broker's memory creeps up for as long as it runs. Which function allocates what is never freed?
// exit: 0
// finding: growth track_retry
// truth: 20000 x 48 B = 960000 B lost among 2 million freed allocations of 16..528 B.
// decoys: load_routes keeps a bigger (4 MiB) but constant table until exit; decode_message churns the same size class.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/noinline.h"

struct retry {
    long id, deadline;
    char topic[32];
}; /* 48 bytes */
struct retry *pending[64];
char *routes;
static unsigned seed = 1;

static unsigned next(void)
{
    return (seed = seed * 1103515245u + 12345u) >> 16;
}

NOINLINE void *xmalloc(size_t n)
{
    void *p = malloc(n);
    if (!p)
        abort();
    return p;
}

NOINLINE void load_routes(void)
{
    routes = xmalloc(4 << 20);
    memset(routes, 1, 4 << 20);
}

NOINLINE char *decode_message(long id)
{
    size_t n = 16 + 16 * (next() % 33);
    char *m = xmalloc(n);
    memset(m, (int)id, n);
    return m;
}

NOINLINE void track_retry(long id)
{
    struct retry *r = xmalloc(sizeof *r);
    r->id = id;
    r->deadline = id + 1000;
    strcpy(r->topic, "orders");
    pending[id / 100 % 64] = r; /* overwrites the slot's previous owner */
}

int main(void)
{
    char *window[256] = {0};
    long sum = 0;
    load_routes();
    for (long id = 0; id < 2000000; id++) {
        free(window[id % 256]);
        window[id % 256] = decode_message(id);
        sum += routes[next()] + window[id % 256][0];
        if (id % 100 == 0)
            track_retry(id);
    }
    for (int i = 0; i < 256; i++)
        free(window[i]);
    printf("delivered, checksum %ld\n", sum);
    return 0;
}
