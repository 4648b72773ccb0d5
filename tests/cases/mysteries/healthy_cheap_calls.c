// about: A checksum tool flushes one line for each file, and draws a random name for each from /dev/urandom.
// exit: 0
// finding: none
// truth: The flush keeps the lines of parallel runs whole. Each goes with a whole file's work, and all of them take a few milliseconds.
#include <fcntl.h>

#include "tests/cases/case.h"

char block[16384];

NOINLINE void draw_name(char name[32], int id)
{
    unsigned char noise;
    int fd = open("/dev/urandom", O_RDONLY);
    CHECK(fd >= 0 && read(fd, &noise, 1) == 1 && close(fd) == 0);
    snprintf(name, 32, "tmp-%d-%02x", id, noise);
}

NOINLINE unsigned store_and_sum(const char *name)
{
    int fd = open(name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    CHECK(fd >= 0 && write(fd, block, sizeof block) == sizeof block && close(fd) == 0 &&
          unlink(name) == 0);
    unsigned sum = 1;
    for (size_t i = 0; i < sizeof block; i++)
        sum = sum * 31 % 65521 + block[i];
    return sum;
}

NOINLINE void print_sum(FILE *out, unsigned sum, int id)
{
    CHECK(fprintf(out, "%08x %d\n", sum, id) > 0 && fflush(out) == 0);
}

int main(void)
{
    FILE *out = fopen("sums", "w");
    CHECK(out);
    for (int id = 0; id < 2000; id++) {
        char name[32];
        draw_name(name, id);
        print_sum(out, store_and_sum(name), id);
    }
    CHECK(fclose(out) == 0);
}
