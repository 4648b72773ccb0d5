/* Scan workload: exits with a heap that is one list or one binary tree, linked in the order of
 * allocation or not. It prints the monotonic clock's seconds as it ends.
 *
 *   usage: linked megabytes block-bytes ordered|shuffled list|tree
 */
#include <string.h>
#include <time.h>

#include "tests/cases/case.h"
#include <stdbool.h>

static void *volatile head;

int main(int argc, char **argv)
{
    CHECK(argc == 5);
    size_t bytes = strtoul(argv[2], NULL, 10), children = strcmp(argv[4], "tree") == 0 ? 2 : 1;
    bool is_shuffled = strcmp(argv[3], "shuffled") == 0;
    CHECK(bytes >= 3 * sizeof(void *));
    size_t count = (strtoul(argv[1], NULL, 10) << 20) / bytes;
    void ***blocks = calloc(count, sizeof *blocks);
    CHECK(blocks);
    for (size_t i = 0; i < count; i++) {
        /* malloc adds a word to each. */
        void **block = calloc(1, bytes - sizeof(size_t));
        CHECK(block);
        size_t place = is_shuffled ? (size_t)random() % (i + 1) : i;
        blocks[i] = blocks[place];
        blocks[place] = block;
    }
    for (size_t i = 1; i < count; i++)
        blocks[(i - 1) / children][(i - 1) % children] = blocks[i];
    head = blocks[0];
    free(blocks);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    printf("%lld.%09ld\n", (long long)now.tv_sec, now.tv_nsec);
    return 0;
}
