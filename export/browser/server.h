/* Hands one file to one web page, over HTTP on the loopback interface. */
#pragma once

#include <stdint.h>

#include "export/base/error.h"
#include "export/http/server.h"

struct server {
    struct http_server http;
    int file;
    const char *path;
    char *origin; /* of the only page that may read the file */
    char *target; /* /SECRET/NAME: other users of this machine can reach the port too */
};

/* Port 0 takes any free one. Whatever the result, the server needs server_close. */
bool server_listen(struct server *server, const char *path, const char *origin, uint16_t port,
                   struct error *error);

/* Answers requests until the page has fetched the whole file. If it has not after some seconds,
 * `remind` is called, once. */
void server_run(struct server *server, void (*remind)(const struct server *server));

void server_close(struct server *server);
