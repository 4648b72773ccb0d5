#!/bin/bash
# about: What is slow but fits no finding still leads the summary's time line and the report's budget.
. "${0%/*}/../case.sh"
compile app <<'END'
#include <fcntl.h>
#include "tests/cases/case.h"
NOINLINE void size_of_log(int fd) { CHECK(lseek(fd, 0, SEEK_END) == 0); }
NOINLINE void size_of_folder(void) {
    char line[64];
    FILE *du = popen("du -s .", "r");
    CHECK(du && fgets(line, sizeof line, du) && pclose(du) == 0);
}
int main(int count, char **words) {
    int fd = open("log", O_RDWR | O_CREAT, 0600);
    for (int i = 0; i < (count > 1 ? 100 : 500000); i++)
        count > 1 ? size_of_folder() : size_of_log(fd);
}
END
trace ./app
expect "$(grep ' time: ' err)" '*lseek calls from size_of_log*'
expect "$("$libtrace" report t.pftrace)" '*% *in 500,000 lseek calls from size_of_log*'
trace ./app folders
expect "$(grep ' time: ' err)" '* calls from size_of_folder*'
expect "$("$libtrace" report t.pftrace)" '*% *in 100 * calls from size_of_folder*'
