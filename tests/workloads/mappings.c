/* Keeps many one-page mappings, and replaces random ones: by default twice as many as it keeps.
 *
 *   usage: mappings [live] [replacements]
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { PAGE_BYTES = 4096 };

static void *map_page(void)
{
    return mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

int main(int argc, char **argv)
{
    long live = argc > 1 ? strtol(argv[1], NULL, 10) : 60000, replaced = 0;
    long wanted = argc > 2 ? strtol(argv[2], NULL, 10) : 2 * live;
    void **pages = live > 0 ? calloc(live, sizeof *pages) : NULL;
    if (!pages)
        return 2;
    for (long i = 0; i < live; i++)
        pages[i] = map_page();
    for (long i = 0; i < wanted; i++) {
        void **page = &pages[random() % live];
        replaced += munmap(*page, PAGE_BYTES) == 0 && (*page = map_page()) != MAP_FAILED;
    }
    printf("replaced %ld\n", replaced);
    free(pages);
    return replaced != wanted;
}
