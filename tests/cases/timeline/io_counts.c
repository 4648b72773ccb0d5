// about: Plain, positioned and vectored reads and writes, metadata calls and failures, each with its path, bytes moved and errno.
// env: LIBTRACE_MIN_WAIT_TIME=0
// exit: 0
// sql: select name, count(*), sum(extract_arg(arg_set_id, 'debug.bytes')) from slice where category = 'io' and extract_arg(arg_set_id, 'debug.path') glob '/*/ledger.dat' and extract_arg(arg_set_id, 'debug.caller') glob 'fill (*' and name glob '*write*' group by 1 order by 1 => pwrite 1 24; write 7 700; writev 1 300
// sql: select extract_arg(arg_set_id, 'debug.bytes') from slice where name = 'read' and extract_arg(arg_set_id, 'debug.path') glob '/*/ledger.dat' and extract_arg(arg_set_id, 'debug.caller') glob 'drain (*' order by ts => 600; 400; 0
// sql: select name from slice where category = 'io' and extract_arg(arg_set_id, 'debug.path') glob '/*/ledger.dat' and extract_arg(arg_set_id, 'debug.caller') glob 'fill (*' and name not glob '*write*' order by ts => open; fsync; close
// sql: select distinct extract_arg(arg_set_id, 'debug.fd') from slice where name = 'read' and extract_arg(arg_set_id, 'debug.caller') glob 'drain (*' => 50
// sql: select name from slice where category = 'io' and extract_arg(arg_set_id, 'debug.path') glob '/*/ledger.dat' and extract_arg(arg_set_id, 'debug.caller') glob 'inspect (*' order by ts => stat; access; unlink
// sql: select name, extract_arg(arg_set_id, 'debug.errno') from slice where category = 'io' and extract_arg(arg_set_id, 'debug.caller') glob 'fail (*' order by ts => open 2; write 9
// sql: select count(*) from slice where name = 'open' and extract_arg(arg_set_id, 'debug.path') glob '/*/absent.dat' => 1
// sql: select count(*) from slice where extract_arg(arg_set_id, 'debug.path') glob '/*/ledger.dat' and extract_arg(arg_set_id, 'debug.errno') is not null => 1
// sql: select count(*) from slice where extract_arg(arg_set_id, 'debug.data') is not null => 0
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "tests/cases/case.h"

static char buffer[600];

NOINLINE void fill(void)
{
    struct iovec parts[] = {{buffer, 120}, {buffer, 180}};
    int fd = open("ledger.dat", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    for (int i = 0; i < 7; i++)
        CHECK(write(fd, buffer, 100) == 100);
    CHECK(writev(fd, parts, 2) == 300);
    CHECK(pwrite64(fd, buffer, 24, 8) == 24);
    CHECK(fsync(fd) == 0 && close(fd) == 0);
}

NOINLINE void drain(int fd)
{
    while (read(fd, buffer, sizeof buffer) > 0)
        continue;
}

NOINLINE void fail(int read_only)
{
    CHECK(open64("absent.dat", O_RDONLY) == -1 && errno == ENOENT);
    CHECK(write(read_only, buffer, 10) == -1 && errno == EBADF);
}

NOINLINE void inspect(void)
{
    struct stat status;
    CHECK(stat("ledger.dat", &status) == 0 && status.st_size == 1000);
    CHECK(access("ledger.dat", R_OK) == 0);
    CHECK(unlink("ledger.dat") == 0);
}

int main(void)
{
    fill();
    CHECK(dup2(open("ledger.dat", O_RDONLY), 50) == 50);
    drain(50);
    fail(50);
    inspect();
    SAY("done");
    return 0;
}
