// about: A service keeps 8 MB of sessions, and loses 800 KB of replies, each with its text.
// exit: 0
// finding: growth build_reply
// report: .findings[] | .kind, .function, .unreachable => growth build_reply true growth open_session false
// decoys: most of the lost bytes come from render_text, but the reply held them.
#include <string.h>

#include "tests/cases/case.h"

enum { REQUESTS = 400 };

void *sessions[REQUESTS];

NOINLINE void open_session(int id)
{
    CHECK(sessions[id] = malloc(20000));
    memset(sessions[id], 1, 20000);
}

NOINLINE char *render_text(void)
{
    return sink = calloc(1, 2000);
}

NOINLINE void build_reply(void)
{
    char *volatile *reply = calloc(4, sizeof *reply);
    CHECK(reply);
    reply[0] = render_text();
}

int main(void)
{
    for (int id = 0; id < REQUESTS; id++, usleep(1000)) {
        open_session(id);
        build_reply();
    }
    sink = NULL;
}
