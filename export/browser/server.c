#include "export/browser/server.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "export/proc/clock.h"
#include "symbolize/base/memory.h"

enum { SEND_TIMEOUT_S = 60, TURN_MS = 250 };
#define REMINDER_NS 5000000000ull

/* The name only labels the trace in the UI, so it keeps just what needs no escaping. */
static char *make_target(const char *path, const uint64_t secret[2])
{
    char *name = xstrdup(lbasename(path));
    for (char *letter = name; *letter; letter++)
        if (!isalnum((unsigned char)*letter) && !strchr(".-", *letter))
            *letter = '_';
    char *target = xasprintf("/%016" PRIx64 "%016" PRIx64 "/%s", secret[0], secret[1], name);
    free(name);
    return target;
}

bool server_listen(struct server *server, const char *path, const char *origin, uint16_t port,
                   struct error *error)
{
    *server = (struct server){.http.listener = -1, .path = path, .origin = xstrdup(origin)};
    server->file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (server->file < 0 || fstat(server->file, &status) != 0)
        return fail(error, "cannot read %s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode) || !status.st_size)
        return fail(error, "%s is %s", path, S_ISREG(status.st_mode) ? "empty" : "not a file");
    uint64_t secret[2];
    if (getentropy(secret, sizeof secret) != 0)
        return fail(error, "cannot make a secret address for %s: %s", path, strerror(errno));
    server->target = make_target(path, secret);

    return http_listen(&server->http, address_on_loopback(port)) ||
           fail(error, "cannot serve %s on 127.0.0.1:%u: %s%s", path, port, strerror(errno),
                errno == EADDRINUSE ? " (by a trace processor, or another libtrace open?)" : "");
}

/* A script may take all that follows `url=` in the page's address for the file's. */
static bool is_target(const struct server *server, const char *path)
{
    size_t length = strlen(server->target);
    return strncmp(path, server->target, length) == 0 && (!path[length] || path[length] == '&');
}

static void send_head(const struct server *server, int client, off_t length)
{
    char *headers = xasprintf("Access-Control-Allow-Origin: %s\r\n"
                              "Access-Control-Allow-Private-Network: true\r\n",
                              server->origin);
    char *head = http_head("200 OK", HTTP_BINARY, headers, length);
    dprintf(client, "%s", head);
    free(head);
    free(headers);
}

/* Only one client has the secret, so nobody waits behind it. */
static bool send_file(const struct server *server, struct http_client *client)
{
    struct timeval patience = {.tv_sec = SEND_TIMEOUT_S};
    setsockopt(client->fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    const char *method = client->request.method;
    struct stat status;
    if (fstat(server->file, &status) != 0)
        return false;
    send_head(server, client->fd, strcmp(method, "OPTIONS") == 0 ? 0 : status.st_size);
    off_t sent = 0;
    while (strcmp(method, "GET") == 0 && sent < status.st_size &&
           sendfile(client->fd, server->file, &sent, status.st_size - sent) > 0)
        continue;
    return sent == status.st_size;
}

/* A client that is no page, such as curl, names no origin, and needs only the secret. Checking the
 * host defeats DNS rebinding. */
static const char *refusal_of(const struct server *server, const struct http_request *request)
{
    if (!request->host || strcmp(request->host, server->http.host) != 0 ||
        (request->origin && strcmp(request->origin, server->origin) != 0))
        return "403 Forbidden";
    if (!is_target(server, request->path))
        return "404 Not Found";
    bool is_known = !strcmp(request->method, "GET") || !strcmp(request->method, "HEAD") ||
                    !strcmp(request->method, "OPTIONS");
    return is_known ? NULL : "501 Not Implemented";
}

/* Returns whether the page now has the file. */
static bool answer(const struct server *server, struct http_client *client)
{
    const char *refusal = refusal_of(server, &client->request);
    if (refusal) {
        http_respond(client, refusal, HTTP_BINARY, "", "", 0);
        return false;
    }
    bool delivered = send_file(server, client) && client->request.origin;
    http_drop(client);
    return delivered;
}

void server_run(struct server *server, void (*remind)(const struct server *server))
{
    uint64_t reminder_ns = clock_ns(CLOCK_MONOTONIC) + REMINDER_NS;
    for (;;) {
        struct http_client *client = http_advance(&server->http, TURN_MS);
        if (client && answer(server, client))
            return;
        if (remind && clock_ns(CLOCK_MONOTONIC) >= reminder_ns) {
            remind(server);
            remind = NULL;
        }
    }
}

void server_close(struct server *server)
{
    if (server->file >= 0)
        close(server->file);
    http_close(&server->http);
    free(server->origin);
    free(server->target);
}
