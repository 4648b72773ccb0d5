// about: Paths follow descriptors that are duplicated, reused, opened relative to a folder or inherited through exec, whatever bytes their names hold.
// env: LIBTRACE_MIN_WAIT_TIME=0
// exit: 0
// sql: select extract_arg(arg_set_id, 'debug.bytes') from slice where name = 'write' and extract_arg(arg_set_id, 'debug.path') glob '/*/first.log' order by ts => 1; 2; 4
// sql: select extract_arg(arg_set_id, 'debug.bytes') from slice where name = 'write' and extract_arg(arg_set_id, 'debug.path') glob '/*/second.log' order by ts => 3
// sql: select count(distinct extract_arg(arg_set_id, 'debug.fd')) from slice where name = 'write' and extract_arg(arg_set_id, 'debug.caller') glob 'put (*' and extract_arg(arg_set_id, 'debug.bytes') in (1, 3) => 1
// sql: select name from slice where name in ('openat', 'write') and extract_arg(arg_set_id, 'debug.path') glob '/*/nest/inner.log' order by ts => openat; write; write
// sql: select extract_arg(arg_set_id, 'debug.fd'), extract_arg(arg_set_id, 'debug.bytes') from slice where name = 'write' and extract_arg(arg_set_id, 'debug.path') glob '/*/nest/inner.log' and extract_arg(arg_set_id, 'debug.caller') glob 'after_exec (*' => 40 8
// sql: select extract_arg(arg_set_id, 'debug.bytes') from slice where name = 'write' and extract_arg(arg_set_id, 'debug.path') glob '/*/a "b" ''c''?*line?*end' => 6
// sql: select extract_arg(arg_set_id, 'debug.path') from slice where name = 'read' and extract_arg(arg_set_id, 'debug.caller') glob 'after_exec (*' => /dev/null
// sql: select length(extract_arg(arg_set_id, 'debug.path')) > 0, extract_arg(arg_set_id, 'debug.path') glob '*.log' from slice where name = 'write' and extract_arg(arg_set_id, 'debug.caller') glob 'put (*' and extract_arg(arg_set_id, 'debug.bytes') = 7 => 1 0
#include <fcntl.h>
#include <sys/stat.h>

#include "tests/cases/case.h"

#define CREATE O_WRONLY | O_CREAT | O_TRUNC, 0600

NOINLINE void put(int fd, int bytes)
{
    CHECK(write(fd, "12345678", bytes) == bytes);
}

NOINLINE void after_exec(void)
{
    char byte;
    CHECK(write(40, "12345678", 8) == 8);
    CHECK(read(0, &byte, 1) == 0);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        after_exec();
        SAY("done");
        return 0;
    }
    int first = open("first.log", CREATE), copy = dup(first), ends[2];
    put(first, 1);
    put(copy, 2);
    CHECK(close(first) == 0 && open("second.log", CREATE) == first);
    put(first, 3);
    put(copy, 4);

    CHECK(mkdir("nest", 0700) == 0 || errno == EEXIST);
    int inner = openat(open("nest", O_RDONLY | O_DIRECTORY), "inner.log", CREATE);
    put(inner, 5);
    put(open("a \"b\" 'c'\nline\xff\xfe"
             "end",
             CREATE),
        6);

    CHECK(close(first) == 0 && close(copy) == 0 && pipe(ends) == 0 && ends[1] == copy);
    put(ends[1], 7);

    CHECK(dup2(inner, 40) == 40 && dup2(open("/dev/null", O_RDONLY), 0) == 0);
    execl(argv[0], argv[0], "again", (char *)NULL);
    CHECK(!"exec failed");
}
