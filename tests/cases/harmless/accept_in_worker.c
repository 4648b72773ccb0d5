// about: A forked worker accepts on its parent's listener. The connection is named after that listener.
// exit: 0
// report: [.files[] | select(.written_bytes == 5) | .path | startswith("tcp 127.0.0.1:")][] => true
#include <arpa/inet.h>

#include "tests/cases/case.h"

int main(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(listener, (void *)&address, length) == 0 && listen(listener, 1) == 0);
    CHECK(getsockname(listener, (void *)&address, &length) == 0);
    CHECK(connect(client, (void *)&address, length) == 0);
    pid_t worker = fork();
    if (!worker)
        _exit(write(accept(listener, NULL, NULL), "hello", 5) != 5);
    reap(worker, 0);
}
