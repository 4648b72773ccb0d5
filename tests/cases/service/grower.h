/* A server that has lost one block. It keeps as many megabytes as the file "size" says, and runs
 * until that file is gone. */
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <string.h>

#include "tests/cases/case.h"

enum { MEGABYTE = 1 << 20 };
static void *volatile sessions[1024];

NOINLINE static void load_certificate(void)
{
    sink = calloc(1, 70000);
    sink = NULL;
}

NOINLINE static void open_session(int number)
{
    void *session = malloc(MEGABYTE);
    CHECK(session);
    sessions[number] = memset(session, 1, MEGABYTE);
}

static inline void run_server(void)
{
    load_certificate();
    char size[16];
    for (int count = 0, fd; (fd = open("size", O_RDONLY)) >= 0; close(fd)) {
        memset(size, 0, sizeof size);
        CHECK(read(fd, size, sizeof size - 1) >= 0);
        if (count < strtol(size, NULL, 10))
            open_session(count++);
        churn(10);
        CHECK(poll(NULL, 0, 5) == 0);
    }
}
