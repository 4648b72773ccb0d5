/* The head of an HTTP/1 request. Nothing that we serve takes a body. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { HTTP_REQUEST_BYTES = 16384 };

/* The strings lie in the text that was parsed. */
struct http_request {
    const char *method, *path;
    const char *query;         /* what follows the '?', or "" */
    const char *host, *origin; /* NULL without that header */
};

/* Zeroed if there is nothing to refuse. */
struct http_refusal {
    const char *status; /* such as "400 Bad Request" */
    const char *reason; /* a sentence of our own, with nothing of the request in it */
};

/* Returns false, and changes nothing, while more bytes could still make a request. Otherwise it
 * sets `refusal`, and if that is none, `request`; the text is then cut into strings. */
bool http_request_parse(char *text, size_t length, struct http_request *request,
                        struct http_refusal *refusal);

/* Returns the value of the query's first parameter of that name, for the caller to free, or NULL.
 * Escapes stay as they are. */
char *http_request_parameter(const struct http_request *request, const char *name);

/* Whether its Host is localhost or a loopback address, with any port, as a tunnel may have another.
 * A page that reaches us by DNS rebinding has a name of its own there. */
bool http_request_names_loopback(const struct http_request *request);
