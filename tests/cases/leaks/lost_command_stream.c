// about: A command's output is read through popen, and one of the streams is never closed.
// exit: 0
// finding: fd-leak ask_version
// truth: ask_version drops its stream. Only libc's two lists still point to it.
// decoys: a global holds open_pager's stream, and ask_name closes its own.
#include "tests/cases/case.h"

FILE *pager;

/* NOLINTBEGIN(cert-env33-c): popen is what is tested. */
NOINLINE int ask_version(void)
{
    FILE *output = popen("echo 1", "r");
    CHECK(output);
    return fgetc(output);
}

NOINLINE void open_pager(void)
{
    CHECK(pager = popen("true", "r"));
}

NOINLINE void ask_name(void)
{
    FILE *output = popen("echo name", "r");
    CHECK(output && fgetc(output) == 'n' && pclose(output) == 0);
}
/* NOLINTEND(cert-env33-c) */

int main(void)
{
    CHECK(ask_version() == '1');
    open_pager();
    ask_name();
}
