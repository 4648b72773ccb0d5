// about: A thread ran on a stack of the program's own, and its table of TLS was freed. The block that took its place keeps what it holds.
// exit: 0
// report: .processes[0].heap.unreachable_bytes => 0
#include <string.h>
#include <sys/mman.h>

#include "tests/cases/case.h"

enum { STACK_BYTES = 1 << 20, TABLES = 8, ITEMS = 12 };

static struct table {
    long count;
    char *volatile *items[];
} *volatile tables[TABLES];
static void *volatile stack;

static void *idle(void *unused)
{
    return unused;
}

int main(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(!pthread_attr_init(&attributes) &&
          !pthread_attr_setstack(&attributes, stack, STACK_BYTES));
    CHECK(pthread_create(&thread, &attributes, idle, NULL) == 0);
    join(thread);
    for (size_t i = 0; i < TABLES; i++) {
        struct table *table = tables[i] = malloc(264 + 16 * i);
        CHECK(table);
        for (table->count = 0; table->count < ITEMS; table->count++) {
            CHECK(table->items[table->count] = malloc(sizeof(char *)));
            *table->items[table->count] = strdup("a name");
        }
    }
}
