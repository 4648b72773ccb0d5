#include "export/http/address.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "symbolize/base/memory.h"

struct address address_on_loopback(uint16_t port)
{
    return (struct address){.v4 = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}},
                            .bytes = sizeof(struct sockaddr_in)};
}

static bool parse_host(char *host, uint16_t port, struct address *address)
{
    size_t length = strlen(host);
    if (*host == '[' && host[length - 1] == ']') {
        host[length - 1] = '\0';
        *address = (struct address){.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)},
                                    .bytes = sizeof(struct sockaddr_in6)};
        return inet_pton(AF_INET6, host + 1, &address->v6.sin6_addr) == 1;
    }
    *address = address_on_loopback(port);
    return !strcasecmp(host, "localhost") || inet_pton(AF_INET, host, &address->v4.sin_addr) == 1;
}

bool address_parse(const char *text, bool needs_port, struct address *address)
{
    const char *colon = strrchr(text, ':');
    bool has_port = colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")];
    unsigned long port = has_port ? strtoul(colon + 1, NULL, 10) : 0;
    char *host = has_port ? xstrndup(text, colon - text) : xstrdup(text);
    bool is_valid =
        (has_port || !needs_port) && port <= UINT16_MAX && parse_host(host, port, address);
    free(host);
    return is_valid;
}

bool address_is_loopback(const struct address *address)
{
    return address->any.sa_family == AF_INET6
               ? IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr)
               : ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

char *address_text(const struct address *address)
{
    char host[INET6_ADDRSTRLEN];
    if (address->any.sa_family == AF_INET6)
        return xasprintf("[%s]:%u", inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof host),
                         ntohs(address->v6.sin6_port));
    return xasprintf("%s:%u", inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof host),
                     ntohs(address->v4.sin_port));
}
