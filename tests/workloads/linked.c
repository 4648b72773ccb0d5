/* Scan workload: exits with a heap that is one list, linked in the order of allocation or not.
 *
 *   usage: linked megabytes block-bytes ordered|shuffled
 */
#include <string.h>

#include "tests/cases/case.h"

static void *volatile head;

int main(int argc, char **argv)
{
    CHECK(argc == 4);
    size_t bytes = strtoul(argv[2], NULL, 10);
    CHECK(bytes >= 2 * sizeof(void *));
    size_t count = (strtoul(argv[1], NULL, 10) << 20) / bytes;
    void **blocks = calloc(count, sizeof *blocks);
    CHECK(blocks);
    for (size_t i = 0; i < count; i++) {
        /* malloc adds a word to each. */
        void *block = calloc(1, bytes - sizeof(size_t));
        CHECK(block);
        size_t place = strcmp(argv[3], "shuffled") == 0 ? (size_t)random() % (i + 1) : i;
        blocks[i] = blocks[place];
        blocks[place] = block;
    }
    for (size_t i = 0; i < count; i++) {
        *(void **)blocks[i] = head;
        head = blocks[i];
    }
    free(blocks);
    return 0;
}
