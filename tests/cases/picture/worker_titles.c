// about: Forked workers rewrite their command line to say what they are, as PostgreSQL's and nginx's do.
// exit: 0
// report: [.processes[].title | select(. != null)] | sort[] => db:reader db:writer
// sql: select count(*) from slice where category = 'process' and name glob 'db:*' => 2
#include <string.h>

#include "tests/cases/case.h"

int main(UNUSED int count, char **words)
{
    for (int i = 0; i < 2; i++)
        if (!fork()) {
            strncpy(words[0], i ? "db:writer" : "db:reader", strlen(words[0]));
            return 0;
        }
    while (wait(NULL) > 0)
        continue;
}
