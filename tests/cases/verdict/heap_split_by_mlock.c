// about: A worker locks one page of its heap for a key, which splits that mapping. Are its leaks still found?
// exit: 0
// report: [.top.unreachable[] | select(.function == "attach_body") | .unreachable_bytes] | add // 0 | if . >= 4500000 then "most" else . end => most
// truth: 1,000 requests are freed without their bodies, which loses 5,000,000 bytes. Only freed memory points to them.
#include <sys/mman.h>

#include "tests/cases/case.h"

struct request {
    char head[64];
    void *volatile body;
    char rest[2000];
};
void *key;

NOINLINE void attach_body(struct request *request)
{
    CHECK(request->body = calloc(1, 5000));
}

static void *worker(UNUSED void *unused)
{
    CHECK(key = aligned_alloc(4096, 4096));
    CHECK(mlock(key, 4096) == 0);
    struct request *batch[1000];
    for (int i = 0; i < 1000; i++)
        attach_body(batch[i] = calloc(1, sizeof **batch));
    for (int i = 0; i < 1000; i++)
        free(batch[i]);
    return NULL;
}

int main(void)
{
    join(start(worker, NULL));
}
