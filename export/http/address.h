/* An IP address and a port, as a URL has them. No name is ever looked up. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

struct address {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    };
    socklen_t bytes;
};

/* Takes 127.0.0.1:6060, [::1]:6060 and localhost:6060, which is the first. */
bool address_parse(const char *text, bool needs_port, struct address *address);

struct address address_on_loopback(uint16_t port);
bool address_is_loopback(const struct address *address);

/* The caller frees it. */
char *address_text(const struct address *address);
