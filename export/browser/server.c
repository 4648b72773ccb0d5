#include "export/browser/server.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "symbolize/base/memory.h"

/* Browsers open connections that they never use, so several must be able to wait. */
enum { MAX_CLIENTS = 16, REQUEST_BYTES = 16384, SEND_TIMEOUT_S = 60, REMINDER_MS = 5000 };

struct request {
    char text[REQUEST_BYTES];
    size_t length;
};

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
    *server = (struct server){.listener = -1, .path = path, .origin = xstrdup(origin)};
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

    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    socklen_t size = sizeof address;
    server->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (server->listener < 0 ||
        setsockopt(server->listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(server->listener, (struct sockaddr *)&address, size) != 0 ||
        listen(server->listener, MAX_CLIENTS) != 0 ||
        getsockname(server->listener, (struct sockaddr *)&address, &size) != 0)
        return fail(error, "cannot serve %s on 127.0.0.1:%u: %s%s", path, port, strerror(errno),
                    errno == EADDRINUSE ? " (by a trace processor, or another libtrace open?)"
                                        : "");
    server->host = xasprintf("127.0.0.1:%u", ntohs(address.sin_port));
    return true;
}

/* Returns where the header's value starts, or NULL. `name` is like "\r\nHost:". */
static const char *header_value(const char *request, const char *name)
{
    const char *value = strcasestr(request, name);
    return value ? value + strlen(name) + strspn(value + strlen(name), " \t") : NULL;
}

static bool is_word(const char *text, const char *word)
{
    return text && strcspn(text, " \t\r") == strlen(word) && strncmp(text, word, strlen(word)) == 0;
}

/* A script may take all that follows `url=` in the page's address for the file's. */
static bool is_target(const struct server *server, const char *text)
{
    size_t length = strlen(server->target);
    return strncmp(text, server->target, length) == 0 && strchr(" &", text[length]);
}

static void send_head(int client, const char *status, const char *origin, off_t length)
{
    dprintf(client,
            "HTTP/1.1 %s\r\nContent-Type: application/octet-stream\r\nContent-Length: %jd\r\n"
            "Cache-Control: no-store\r\nCross-Origin-Resource-Policy: same-origin\r\n"
            "X-Content-Type-Options: nosniff\r\nConnection: close\r\n%s%s%s\r\n",
            status, (intmax_t)length, origin ? "Access-Control-Allow-Origin: " : "",
            origin ? origin : "",
            origin ? "\r\nAccess-Control-Allow-Private-Network: true\r\n" : "");
}

static bool send_file(const struct server *server, int client, bool with_body)
{
    struct stat status;
    if (fstat(server->file, &status) != 0)
        return false;
    send_head(client, "200 OK", server->origin, status.st_size);
    off_t sent = 0;
    while (with_body && sent < status.st_size &&
           sendfile(client, server->file, &sent, status.st_size - sent) > 0)
        continue;
    return sent == status.st_size;
}

/* Returns whether the page now has the file. A client that is no page, such as curl, names no
 * origin, and needs only the secret. Checking the host defeats DNS rebinding. */
static bool answer(const struct server *server, int client, const char *request)
{
    const char *origin = header_value(request, "\r\nOrigin:"), *target = strchr(request, ' ');
    if (!is_word(header_value(request, "\r\nHost:"), server->host) ||
        (origin && !is_word(origin, server->origin)))
        send_head(client, "403 Forbidden", NULL, 0);
    else if (!target || !is_target(server, target + 1))
        send_head(client, "404 Not Found", NULL, 0);
    else if (is_word(request, "OPTIONS"))
        send_head(client, "200 OK", server->origin, 0);
    else if (is_word(request, "GET") || is_word(request, "HEAD"))
        return send_file(server, client, is_word(request, "GET")) && origin;
    else
        send_head(client, "501 Not Implemented", NULL, 0);
    return false;
}

/* Returns whether the page now has the file. */
static bool hear(const struct server *server, struct pollfd *client, struct request *request)
{
    ssize_t got = recv(client->fd, request->text + request->length,
                       sizeof request->text - 1 - request->length, MSG_DONTWAIT);
    request->length += got > 0 ? got : 0;
    request->text[request->length] = '\0';
    bool whole = strstr(request->text, "\r\n\r\n");
    if (got > 0 && !whole)
        return false;
    bool delivered = whole && answer(server, client->fd, request->text);
    close(client->fd);
    client->fd = -1;
    return delivered;
}

/* The newest connection takes the place of the oldest. */
static void admit(const struct server *server, struct pollfd *client, struct request *request)
{
    if (client->fd >= 0)
        close(client->fd);
    *client = (struct pollfd){accept4(server->listener, NULL, NULL, SOCK_CLOEXEC), POLLIN, 0};
    request->length = 0;
    struct timeval patience = {.tv_sec = SEND_TIMEOUT_S};
    if (client->fd >= 0)
        setsockopt(client->fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
}

static int64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

bool server_run(const struct server *server, void (*remind)(const struct server *server),
                struct error *error)
{
    struct pollfd polled[MAX_CLIENTS + 1];
    struct request *requests = xcalloc(MAX_CLIENTS, sizeof *requests);
    for (int i = 0; i <= MAX_CLIENTS; i++)
        polled[i] = (struct pollfd){i < MAX_CLIENTS ? -1 : server->listener, POLLIN, 0};
    bool delivered = false;
    int64_t reminder_ms = now_ms() + REMINDER_MS;
    for (int next = 0; !delivered;) {
        int64_t left_ms = reminder_ms - now_ms();
        if (remind && left_ms <= 0) {
            remind(server);
            remind = NULL;
        }
        if (poll(polled, ARRAY_SIZE(polled), remind ? (int)left_ms : -1) < 0)
            break;
        for (int i = 0; i < MAX_CLIENTS; i++)
            if (polled[i].revents)
                delivered |= hear(server, &polled[i], &requests[i]);
        if (polled[MAX_CLIENTS].revents) {
            admit(server, &polled[next], &requests[next]);
            next = (next + 1) % MAX_CLIENTS;
        }
    }
    if (!delivered)
        fail(error, "cannot wait for the browser: %s", strerror(errno));
    for (int i = 0; i < MAX_CLIENTS; i++)
        if (polled[i].fd >= 0)
            close(polled[i].fd);
    free(requests);
    return delivered;
}

void server_close(struct server *server)
{
    if (server->file >= 0)
        close(server->file);
    if (server->listener >= 0)
        close(server->listener);
    free(server->origin);
    free(server->host);
    free(server->target);
}
