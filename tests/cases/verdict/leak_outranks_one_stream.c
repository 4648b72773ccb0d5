// about: A filter loses a block for each row, and leaves its one input open at exit. Which comes first?
// exit: 0
// finding: leak describe_row
// truth: describe_row loses 50 KB here, and more with a longer input. The stream of open_input is one, however long the run.
#include "tests/cases/case.h"

NOINLINE int open_input(void)
{
    FILE *input = fopen("/dev/zero", "r");
    CHECK(input);
    return fgetc(input);
}

NOINLINE int describe_row(int row)
{
    char *text = malloc(50);
    CHECK(text);
    return snprintf(text, 50, "row %d", row);
}

int main(void)
{
    int total = open_input();
    for (int row = 0; row < 1000; row++)
        total += describe_row(row);
    printf("%d\n", total);
}
