/* Hands one file to one web page, over HTTP on the loopback interface. For one file and three
 * methods, a library would be a dependency for every user, and more to trust than this. */
#pragma once

#include <stdint.h>

#include "export/base/error.h"

struct server {
    int file, listener;
    const char *path;
    char *origin; /* of the only page that may read the file */
    char *host;   /* 127.0.0.1:PORT */
    char *target; /* /SECRET/NAME: other users of this machine can reach the port too */
};

/* Port 0 takes any free one. Whatever the result, the server needs server_close. */
bool server_listen(struct server *server, const char *path, const char *origin, uint16_t port,
                   struct error *error);

/* Answers requests until the page has fetched the whole file. If it has not after some seconds,
 * `remind` is called, once. */
bool server_run(const struct server *server, void (*remind)(const struct server *server),
                struct error *error);

void server_close(struct server *server);
