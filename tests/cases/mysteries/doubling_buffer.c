// about: This chat server keeps one buffer that only ever grows, by doubling, and frees it on the way out.
// exit: 0
// finding: growth archive_message
// truth: the transcript reaches 8 MiB through buf_append and buf_reserve, in a dozen reallocations.
// decoys: build_reply uses the same buffer functions for every message.
#include <string.h>

#include "tests/cases/case.h"

struct buf {
    char *data;
    size_t length, capacity;
} transcript;

NOINLINE void buf_reserve(struct buf *buf, size_t more)
{
    while (buf->length + more > buf->capacity) {
        buf->capacity = buf->capacity ? 2 * buf->capacity : 256;
        CHECK((buf->data = realloc(buf->data, buf->capacity)));
    }
}

NOINLINE void buf_append(struct buf *buf, int letter, size_t count)
{
    buf_reserve(buf, count);
    memset(buf->data + buf->length, letter, count);
    buf->length += count;
}

NOINLINE void build_reply(void)
{
    struct buf reply = {0};
    buf_append(&reply, 'r', 700);
    free(reply.data);
}

NOINLINE void archive_message(void)
{
    buf_append(&transcript, 'm', 300);
    sink = transcript.data;
}

int main(void)
{
    for (int message = 0; message < 20000; message++) {
        build_reply();
        archive_message();
        if (message % 100 == 0)
            usleep(1000);
    }
    free(transcript.data);
}
