// about: A service keeps every session in a table. Nothing is lost, and the finding names the table.
// exit: 0
// finding: growth open_session
// report: .findings[0] | .unreachable, .retained_by[0] => false session_table
#include <poll.h>

#include "tests/cases/case.h"

struct session {
    struct session *next;
    char state[8000];
} * *session_table;

NOINLINE void open_session(int id)
{
    struct session *session = calloc(1, sizeof *session);
    session->state[4000] = 1;
    session->next = session_table[id % 64];
    session_table[id % 64] = session;
}

int main(void)
{
    session_table = calloc(64, sizeof *session_table);
    for (int id = 0; id < 800; id++) {
        CHECK(poll(NULL, 0, 1) == 0);
        open_session(id);
    }
}
