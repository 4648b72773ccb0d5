// about: Sessions are deleted without their buffers. The cleared vector's spare room still names the freed sessions.
// truth: A freed block keeps nothing alive, whichever of malloc's lists it is on. All 100 buffers are lost.
// exit: 0
// finding: leak open_session
// report: .processes[0].heap.unreachable_bytes => 800000
#include <vector>

#include "tests/cases/case.h"

struct Session {
    long id, opened, requests;
    char *volatile buffer;
};
std::vector<Session *> &sessions = *new std::vector<Session *>;

NOINLINE void open_session(long id)
{
    sessions.push_back(new Session{id, 0, 0, new char[8000]});
}

NOINLINE void close_all()
{
    for (Session *session : sessions)
        delete session;
    sessions.clear();
}

int main()
{
    sessions.reserve(100);
    for (long id = 0; id < 100; id++)
        open_session(id);
    close_all();
}
