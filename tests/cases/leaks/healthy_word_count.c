// about: A batch command counts distinct words, prints a result from its table, and frees the table.
// exit: 0
// finding: none
// truth: The table is the job. It grows with the input, stays reachable, and all of it is read at the end.
#include <string.h>

#include "tests/cases/case.h"

struct word {
    struct word *next;
    long count;
    char text[];
} * buckets[1 << 16];

NOINLINE void count_word(const char *text)
{
    unsigned hash = 0;
    for (const char *c = text; *c; c++)
        hash = hash * 131 + *c;
    struct word **bucket = &buckets[hash & 0xffff], *word = *bucket;
    while (word && strcmp(word->text, text))
        word = word->next;
    if (!word) {
        CHECK(word = calloc(1, sizeof *word + strlen(text) + 1));
        strcpy(word->text, text);
        word->next = *bucket;
        *bucket = word;
    }
    word->count++;
}

int main(void)
{
    for (long i = 0; i < 600000; i++) {
        char *field = malloc(32);
        CHECK(field);
        snprintf(field, 32, "w%ld", i % 4 ? i % 1000 : i);
        count_word(field);
        free(field);
    }
    long distinct = 0, total = 0;
    for (int i = 0; i < 1 << 16; i++)
        for (struct word *word = buckets[i], *next; word; word = next) {
            distinct++, total += word->count, next = word->next;
            free(word);
        }
    printf("%ld of %ld\n", distinct, total);
}
