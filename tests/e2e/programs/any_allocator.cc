/* Uses only the standard ways to allocate, so that any allocator can be preloaded. It keeps blocks
 * in ways that are easy to overlook, and then does what its arguments say. */
#include <cstdint>
#include <cstring>
#include <dlfcn.h>
#include <malloc.h>
#include <new>
#include <sys/mman.h>

#include "tests/cases/case.h"

struct item {
    item *next;
};

struct destructible {
    ~destructible()
    {
        sink = this;
    }
};

enum { THREADS = 4 };
static void *volatile kept[16];
static pthread_barrier_t all_started;

static void *cleared(void *block, size_t bytes)
{
    CHECK(block);
    return memset(block, 0, bytes);
}

/* Every size up to a few pages, and one block that is larger than a region of the bounds. Each
 * points to the next from its last word. */
NOINLINE static void *keep_chain(void *next)
{
    for (size_t words = 1; words <= 1200; words++) {
        size_t count = words == 1200 ? 10 << 20 : words;
        void **block = (void **)calloc(count, sizeof next);
        block[count - 1] = next;
        next = block;
    }
    return next;
}

/* The smallest blocks lie eight bytes apart, and every other one is freed. */
NOINLINE static void *keep_tiny_neighbours(void)
{
    item *first = NULL;
    for (int i = 0; i < 100000; i++)
        first = new item{first};
    for (item *node = first; node && node->next; node = node->next) {
        item *gone = node->next;
        node->next = gone->next;
        delete gone;
    }
    return first;
}

NOINLINE static void *keep_in_spare_end(size_t bytes)
{
    void **block = (void **)calloc(1, bytes);
    block[malloc_usable_size(block) / sizeof *block - 1] = calloc(1, 5000);
    return block;
}

NOINLINE static void *keep_in_mapping(void)
{
    void **page =
        (void **)mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    page[100] = calloc(1, 5000);
    return page;
}

NOINLINE static void *keep_empty_blocks(void)
{
    void **blocks = (void **)calloc(200, sizeof *blocks);
    for (int i = 0; i < 200; i++)
        blocks[i] = i < 100 ? malloc(0) : new destructible[0];
    return blocks;
}

NOINLINE static void *keep_after_failed_resize(void)
{
    static volatile size_t too_much = SIZE_MAX / 2;
    void **volatile block = (void **)calloc(1, 2000);
    block[249] = calloc(1, 5000);
    CHECK(!realloc(block, too_much));
    return block;
}

NOINLINE static void keep_all(void)
{
    CHECK(dlopen("libresolv.so.2", RTLD_NOW)); /* so that the loader allocates too */
    kept[0] = join(start(keep_chain, NULL));
    kept[1] = keep_tiny_neighbours();
    kept[2] = keep_in_spare_end(321);
    kept[3] = keep_in_spare_end(70000);
    kept[4] = keep_in_mapping();
    kept[5] = keep_empty_blocks();
    kept[6] = keep_after_failed_resize();
}

#define LOSE(name, bytes, block)      \
    extern "C" NOINLINE void name()   \
    {                                 \
        sink = cleared(block, bytes); \
        sink = NULL;                  \
    }

LOSE(lose_plain, 5000, malloc(5000))
LOSE(lose_large, 3000000, calloc(3, 1000000))
LOSE(lose_resized, 7000, realloc(malloc(10), 7000))
LOSE(lose_aligned, 8192, aligned_alloc(4096, 8192))
LOSE(lose_new, 9000, new char[9000])
LOSE(lose_aligned_new, 10240, operator new(10240, std::align_val_t(256)))
LOSE(lose_in_child, 12000, malloc(12000))

/* The freed holder still points to it. */
extern "C" NOINLINE void lose_member()
{
    void **holder = (void **)calloc(1, 200);
    holder[20] = calloc(1, 11000);
    free(holder);
}

/* Too few and too late to be sampled. */
NOINLINE static void lose_untracked(void)
{
    for (int i = 0; i < 3; i++)
        sink = cleared(malloc(48), 48);
    sink = NULL;
}

NOINLINE static void lose_all(void)
{
    lose_plain();
    lose_large();
    lose_resized();
    lose_aligned();
    lose_member();
    lose_new();
    lose_aligned_new();
}

/* The exit finds most of these threads inside realloc. */
static void *resize_for_ever(void *unused)
{
    void **volatile table = (void **)calloc(4, sizeof(void *));
    for (int i = 0; i < 4; i++)
        table[i] = calloc(1, 5000);
    pthread_barrier_wait(&all_started);
    for (size_t turn = 0;; turn++)
        table = (void **)realloc(table, 32 << turn % 7);
    return unused;
}

static void start_resizers(void)
{
    pthread_barrier_init(&all_started, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        start(resize_for_ever, NULL);
    pthread_barrier_wait(&all_started);
}

NOINLINE static void wipe_stack(void)
{
    char room[30000];
    explicit_bzero(room, sizeof room);
}

/* The child hangs a block on one that it has inherited. */
NOINLINE static void fork_loser(void)
{
    pid_t child = fork();
    if (child) {
        reap(child, 0);
        return;
    }
    *(void **)kept[2] = calloc(1, 5000);
    lose_in_child();
    wipe_stack();
    exit(0);
}

int main(int count, char **words)
{
    keep_all();
    for (int i = 1; i < count; i++) {
        if (strcmp(words[i], "lose") == 0)
            lose_all();
        if (strcmp(words[i], "lose-untracked") == 0)
            lose_untracked();
        if (strcmp(words[i], "fork") == 0)
            fork_loser();
        if (strcmp(words[i], "resize") == 0)
            start_resizers();
        wipe_stack();
        if (strcmp(words[i], "wait") == 0) {
            SAY("ready");
            getchar();
        }
    }
}
