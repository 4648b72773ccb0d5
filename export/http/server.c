#include "export/http/server.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "export/proc/clock.h"
#include "symbolize/base/memory.h"

enum { PATIENCE_S = 10, BACKLOG = 128, LONGEST_POLL_MS = 1000, ACCEPT_PAUSE_US = 100000 };

bool http_listen(struct http_server *server, struct address address)
{
    *server = (struct http_server){
        .listener = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
    if (server->listener < 0 ||
        setsockopt(server->listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(server->listener, &address.any, address.bytes) != 0 ||
        listen(server->listener, BACKLOG) != 0 ||
        getsockname(server->listener, &address.any, &address.bytes) != 0)
        return false;
    server->host = address_text(&address);
    return true;
}

void http_drop(struct http_client *client)
{
    if (client->state != HTTP_FREE)
        close(client->fd);
    free(client->bytes);
    *client = (struct http_client){0};
}

void http_close(struct http_server *server)
{
    for (int i = 0; i < HTTP_MAX_CLIENTS; i++)
        http_drop(&server->clients[i]);
    if (server->listener >= 0)
        close(server->listener);
    free(server->host);
}

static void renew_patience(struct http_client *client)
{
    client->deadline_ns = clock_ns(CLOCK_MONOTONIC) + PATIENCE_S * 1000000000ull;
}

char *http_head(const char *status, const char *type, const char *headers, uint64_t body_bytes)
{
    return xasprintf("HTTP/1.1 %s\r\nContent-Type: %s\r\nContent-Length: %" PRIu64 "\r\n"
                     "Cache-Control: no-store\r\nCross-Origin-Resource-Policy: same-origin\r\n"
                     "X-Content-Type-Options: nosniff\r\nConnection: close\r\n%s\r\n",
                     status, type, body_bytes, headers);
}

static bool has_ended(ssize_t result)
{
    return result == 0 || (result < 0 && errno != EAGAIN && errno != EINTR);
}

/* A close with bytes unread would reset the connection, and the client could lose the response. So
 * the client closes first. */
static void send_more(struct http_client *client)
{
    ssize_t sent = send(client->fd, client->bytes + client->sent, client->size - client->sent,
                        MSG_DONTWAIT | MSG_NOSIGNAL);
    if (has_ended(sent)) {
        http_drop(client);
        return;
    }
    client->sent += sent > 0 ? sent : 0;
    renew_patience(client);
    if (client->sent == client->size) {
        shutdown(client->fd, SHUT_WR);
        client->state = HTTP_CLOSING;
    }
}

void http_respond(struct http_client *client, const char *status, const char *type,
                  const char *headers, const char *body, size_t size)
{
    char *head = http_head(status, type, headers, size);
    size_t head_bytes = strlen(head);
    char *response = xrealloc(head, head_bytes + size);
    memcpy(response + head_bytes, body, size);
    free(client->bytes);
    client->bytes = response;
    client->size = head_bytes + size;
    client->state = HTTP_WRITING;
    client->has_left = false; /* it may have closed only its sending half */
    send_more(client);
}

void http_refuse(struct http_client *client, const char *status, const char *reason)
{
    char *body = xasprintf("libtrace: %s\n", reason);
    http_respond(client, status, HTTP_TEXT, "", body, strlen(body));
    free(body);
}

static void read_more(struct http_client *client)
{
    ssize_t got = recv(client->fd, client->bytes + client->size, HTTP_REQUEST_BYTES - client->size,
                       MSG_DONTWAIT);
    bool is_over = has_ended(got);
    client->size += got > 0 ? got : 0;
    struct http_refusal refusal;
    if (http_request_parse(client->bytes, client->size, &client->request, &refusal)) {
        client->state = HTTP_HELD;
        if (refusal.status)
            http_refuse(client, refusal.status, refusal.reason);
    } else if (is_over) {
        http_refuse(client, "400 Bad Request", "the request ends before its empty line");
    }
}

/* Returns whether the client has closed its end. */
static bool discard_more(const struct http_client *client)
{
    char bytes[HTTP_REQUEST_BYTES];
    return has_ended(recv(client->fd, bytes, sizeof bytes, MSG_DONTWAIT));
}

static void attend(struct http_client *client)
{
    if (client->state == HTTP_READING)
        read_more(client);
    else if (client->state == HTTP_WRITING)
        send_more(client);
    else if (client->state == HTTP_HELD)
        client->has_left = discard_more(client);
    else if (discard_more(client))
        http_drop(client);
}

static void give_up_on(struct http_client *client)
{
    if (client->state == HTTP_READING && client->size)
        http_refuse(client, "408 Request Timeout", "the request was not whole in time");
    else
        http_drop(client);
}

/* A free one, or else that of the client which has been idle for longest. */
static struct http_client *place_for_client(struct http_server *server)
{
    struct http_client *place = NULL;
    for (struct http_client *client = server->clients; client < server->clients + HTTP_MAX_CLIENTS;
         client++)
        if (client->state != HTTP_HELD && (!place || client->deadline_ns < place->deadline_ns))
            place = client;
    return place;
}

static void admit(struct http_server *server)
{
    struct http_client *client = place_for_client(server);
    int fd = client ? accept4(server->listener, NULL, NULL, SOCK_CLOEXEC) : -1;
    if (fd >= 0) {
        http_drop(client);
        *client = (struct http_client){
            .state = HTTP_READING, .fd = fd, .bytes = xmalloc(HTTP_REQUEST_BYTES)};
        renew_patience(client);
    } else if (errno == EMFILE || errno == ENFILE) { /* the listener stays readable */
        usleep(ACCEPT_PAUSE_US);
    }
}

struct http_client *http_advance(struct http_server *server, int timeout_ms)
{
    struct pollfd polled[HTTP_MAX_CLIENTS + 1];
    for (int i = 0; i < HTTP_MAX_CLIENTS; i++) {
        const struct http_client *client = &server->clients[i];
        polled[i] =
            (struct pollfd){client->state == HTTP_FREE || client->has_left ? -1 : client->fd,
                            client->state == HTTP_WRITING ? POLLOUT : POLLIN, 0};
    }
    polled[HTTP_MAX_CLIENTS] = (struct pollfd){server->listener, POLLIN, 0};
    poll(polled, ARRAY_SIZE(polled), timeout_ms < LONGEST_POLL_MS ? timeout_ms : LONGEST_POLL_MS);
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    for (int i = 0; i < HTTP_MAX_CLIENTS; i++) {
        struct http_client *client = &server->clients[i];
        bool was_held = client->state == HTTP_HELD;
        if (polled[i].revents)
            attend(client);
        if (client->state == HTTP_HELD && !was_held)
            return client;
        if (client->state != HTTP_FREE && !was_held && now_ns > client->deadline_ns)
            give_up_on(client);
    }
    if (polled[HTTP_MAX_CLIENTS].revents)
        admit(server);
    return NULL;
}
