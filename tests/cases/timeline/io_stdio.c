// about: The reads and writes that stdio really makes, including the flush at exit, with their first bytes captured.
// env: LIBTRACE_MIN_WAIT_TIME=0
// env: LIBTRACE_CAPTURE_IO_SIZE=8
// exit: 0
// sql: select extract_arg(arg_set_id, 'debug.bytes') from slice where name = 'write' and extract_arg(arg_set_id, 'debug.path') glob '/*/rows.txt' and extract_arg(arg_set_id, 'debug.caller') glob 'save_rows (*' order by ts => 4000; 4000; 2000
// sql: select extract_arg(arg_set_id, 'debug.data') from slice where name = 'write' and extract_arg(arg_set_id, 'debug.path') glob '/*/rows.txt' order by ts => row-0000; row-0400; row-0800
// sql: select extract_arg(arg_set_id, 'debug.bytes') from slice where name = 'read' and extract_arg(arg_set_id, 'debug.path') glob '/*/rows.txt' and extract_arg(arg_set_id, 'debug.caller') glob 'load_rows (*' order by ts => 3000; 3000; 3000; 1000; 0
// sql: select extract_arg(arg_set_id, 'debug.data') from slice where name = 'read' and extract_arg(arg_set_id, 'debug.path') glob '/*/rows.txt' and extract_arg(arg_set_id, 'debug.bytes') > 0 order by ts => row-0000; row-0300; row-0600; row-0900
// sql: select extract_arg(arg_set_id, 'debug.bytes'), extract_arg(arg_set_id, 'debug.data') from slice where name = 'write' and extract_arg(arg_set_id, 'debug.path') glob '/*/unclosed.txt' => 4 late
// sql: select extract_arg(arg_set_id, 'debug.bytes'), extract_arg(arg_set_id, 'debug.data') from slice where name = 'write' and extract_arg(arg_set_id, 'debug.fd') = 1 => 17 counted-
#include "tests/cases/case.h"

static char buffer[4000];

NOINLINE void save_rows(void)
{
    FILE *file = fopen("rows.txt", "w");
    CHECK(file && setvbuf(file, buffer, _IOFBF, 4000) == 0);
    for (int i = 0; i < 1000; i++)
        CHECK(fprintf(file, "row-%04d.\n", i) == 10);
    CHECK(fclose(file) == 0);
}

NOINLINE int load_rows(void)
{
    char line[32];
    int rows = 0;
    FILE *file = fopen("rows.txt", "r");
    CHECK(file && setvbuf(file, buffer, _IOFBF, 3000) == 0);
    while (fgets(line, sizeof line, file))
        rows++;
    CHECK(fclose(file) == 0);
    return rows;
}

int main(void)
{
    save_rows();
    printf("counted-%d-row", load_rows());
    printf("\n");
    FILE *unclosed = fopen("unclosed.txt", "w");
    CHECK(unclosed && fputs("late", unclosed) >= 0);
    return 0;
}
