// about: A command forgets to close one file. Which function opened it?
// exit: 0
// finding: fd-leak read_dictionary
// truth: read_dictionary drops its FILE. Only libc's own list of streams still points to it.
// decoys: open_log's stream is also open at exit, but a global holds it; read_input closes its 30.
#include "tests/cases/case.h"

FILE *log_file;

NOINLINE void open_log(void)
{
    CHECK(log_file = fopen("run.log", "w"));
}

NOINLINE int read_dictionary(void)
{
    FILE *file = fopen("dictionary", "r");
    CHECK(file);
    return fgetc(file) + 1;
}

NOINLINE int read_input(void)
{
    FILE *file = fopen("dictionary", "r");
    CHECK(file);
    int c = fgetc(file);
    CHECK(fclose(file) == 0);
    return c;
}

int main(void)
{
    FILE *file = fopen("dictionary", "w");
    CHECK(file && fputs("words\n", file) >= 0 && fclose(file) == 0);
    open_log();
    int sum = read_dictionary();
    for (int i = 0; i < 30; i++)
        sum += read_input();
    fprintf(log_file, "%d\n", sum);
}
