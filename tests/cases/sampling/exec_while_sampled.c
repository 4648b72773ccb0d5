// about: A program computes and executes itself, again and again. No sample reaches a program that has no handler.
// exit: 0
// env: LIBTRACE_CPU=1
// report: .processes | length => 61
#include "tests/cases/compute.h"

static void *crunch(UNUSED void *unused)
{
    COMPUTE(1e9);
    return NULL;
}

int main(int count, char **words)
{
    int left = count > 1 ? (int)strtol(words[1], NULL, 10) : 60;
    char number[16];
    snprintf(number, sizeof number, "%d", left - 1);
    if (left % 2)
        start(crunch, NULL);
    COMPUTE(left % 7);
    return left && execl(words[0], words[0], number, NULL);
}
