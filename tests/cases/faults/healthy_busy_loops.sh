#!/bin/bash
# about: These loops are busy too, or retry, but none is a spin.
. "${0%/*}/../case.sh"
compile server <<'C'
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include "tests/cases/await.h"
static int ends[2];
static struct pollfd input;
static char byte;
NOINLINE void serve_at_full_speed(void)
{
    CHECK(write(ends[1], "?", 1) == 1 && poll(&input, 1, -1) == 1);
    while (read(ends[0], &byte, 1) > 0)
        continue;
}
NOINLINE void back_off(void)
{
    static int tries;
    CHECK(read(ends[0], &byte, 1) < 0);
    if (++tries % 200 == 0)
        usleep(1000);
}
NOINLINE void look_up_from_work(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 5000; clock() < end;)
        continue;
    CHECK(poll(&input, 1, 0) == 0);
}
NOINLINE void search_for_files(void)
{
    static int number;
    char path[32];
    snprintf(path, sizeof path, "missing-%d", number++ % 5000);
    CHECK(access(path, F_OK) < 0);
}
NOINLINE void append_pages(void)
{
    static int file;
    static off_t end;
    file = file ? file : open("pages", O_RDWR | O_CREAT | O_TRUNC, 0600);
    CHECK(pread(file, &byte, 1, end) == 0 && pwrite(file, "x", 1, end++) == 1);
}
NOINLINE void write_until_told_to_stop(void)
{
    static FILE *out;
    out = out ? out : fopen("records", "w");
    CHECK(access("stop", F_OK) < 0 && fputs("a record\n", out) >= 0);
}
NOINLINE void peek_after_reading(void)
{
    static int pair[2];
    if (!pair[0])
        CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0 && write(pair[1], "?", 1) == 1);
    CHECK(poll(&(struct pollfd){pair[0], POLLIN}, 1, -1) == 1);
    CHECK(raw_syscall(SYS_write, pair[1], (long)"?", 1, 0, 0, 0) == 1); /* as another process would */
    CHECK(recv(pair[0], &byte, 1, 0) == 1 && recv(pair[0], &byte, 1, MSG_PEEK) == 1);
}
int main(int count, char **words)
{
    void (*turns[])(void) = {serve_at_full_speed, back_off, look_up_from_work, search_for_files, append_pages,
                             write_until_told_to_stop, peek_after_reading};
    CHECK(pipe2(ends, O_NONBLOCK) == 0);
    input = (struct pollfd){ends[0], POLLIN};
    while (clock() < CLOCKS_PER_SEC * 0.35)
        for (int i = 0; i < 100; i++)
            turns[atoi(words[1])]();
}
C
for way in 0 1 2 3 4 5 6; do
    trace ./server $way
    expect "$(report '.findings[] | select(.kind == "spin") | .message')" ''
done
