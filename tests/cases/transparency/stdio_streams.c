// about: Buffered, memory and reopened streams, allocation under a stream lock, and buffered stdout that must be flushed once despite a child's _exit.
// exit: 0
// leak: leak_under_stream_lock 20000
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cases/case.h"

NOINLINE void leak_under_stream_lock(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

int main(void)
{
    char name[] = "stdio-XXXXXX", *line = NULL, *memory;
    size_t capacity = 0, length;
    printf("buffered before the fork\n");
    pid_t pid = fork();
    if (pid == 0)
        _exit(0);
    reap(pid, 0);
    FILE *file = fdopen(mkstemp(name), "w"), *copy = open_memstream(&memory, &length);
    CHECK(file && copy);
    for (int i = 0; i < 2000; i++)
        CHECK(fprintf(file, "line %04d\n", i) == 10);
    CHECK(freopen(name, "r", file) == file && unlink(name) == 0);
    flockfile(file);
    leak_under_stream_lock();
    while (getline(&line, &capacity, file) > 0)
        fputs(line, copy);
    funlockfile(file);
    CHECK(feof(file) && fclose(file) == 0 && fclose(copy) == 0 && length == 20000);
    printf("copied %zu bytes, last %s", length, memory + length - 10);
    free(line);
    free(memory);
    return 0;
}
