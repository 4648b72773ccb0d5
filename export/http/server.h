/* A small HTTP server on one thread: one request for each connection, and no client can hold up
 * another. For so little, a library would be a dependency for every user, and more to trust. */
#pragma once

#include <stdint.h>

#include "export/http/address.h"
#include "export/http/request.h"

/* Browsers open connections that they never use, so several must be able to wait. */
enum { HTTP_MAX_CLIENTS = 16 };

struct http_client {
    enum { HTTP_FREE, HTTP_READING, HTTP_HELD, HTTP_WRITING, HTTP_CLOSING } state;
    int fd;                      /* a blocking one */
    struct http_request request; /* while it is held */
    bool has_left;               /* it has closed its end while it was held */

    uint64_t deadline_ns;
    char *bytes; /* the request, and then the response */
    size_t size, sent;
};

struct http_server {
    int listener;
    char *host; /* ADDRESS:PORT */
    struct http_client clients[HTTP_MAX_CLIENTS];
};

/* Port 0 takes any free one. Sets errno on failure. Either way the server needs http_close. */
bool http_listen(struct http_server *server, struct address address);
void http_close(struct http_server *server);

/* Waits until something happens, for this long at most, and attends to it. Returns a client whose
 * request has come and is well formed, or NULL. The caller holds that client until it responds or
 * drops it, and must not hold them all. */
struct http_client *http_advance(struct http_server *server, int timeout_ms);

/* All up to the body, for the caller to free. `headers` are whole lines. */
char *http_head(const char *status, const char *type, const char *headers, uint64_t body_bytes);

#define HTTP_BINARY "application/octet-stream"
#define HTTP_TEXT "text/plain; charset=utf-8"

/* These copy the response, which goes out in later calls of http_advance. */
void http_respond(struct http_client *client, const char *status, const char *type,
                  const char *headers, const char *body, size_t size);
void http_refuse(struct http_client *client, const char *status, const char *reason);

void http_drop(struct http_client *client);
