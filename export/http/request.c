#include "export/http/request.h"

#include <ctype.h>
#include <string.h>

#include "export/http/address.h"
#include "symbolize/base/memory.h"
#include "symbolize/base/text.h"

static struct http_refusal malformed(const char *reason)
{
    return (struct http_refusal){"400 Bad Request", reason};
}

/* Up to and with the empty line; 0 if that has not come. A line may end in a bare newline. */
static size_t head_bytes(const char *text, size_t length)
{
    for (size_t i = 1; i < length; i++)
        if (text[i] == '\n' &&
            (text[i - 1] == '\n' || (i > 1 && text[i - 1] == '\r' && text[i - 2] == '\n')))
            return i + 1;
    return 0;
}

/* These tell another protocol, such as TLS, long before an empty line would come. */
static bool has_control_bytes(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        bool ends_line =
            text[i] == '\n' || (text[i] == '\r' && (i + 1 == length || text[i + 1] == '\n'));
        if (iscntrl((unsigned char)text[i]) && text[i] != '\t' && !ends_line)
            return true;
    }
    return false;
}

static bool is_token(const char *text)
{
    for (const char *letter = text; *letter; letter++)
        if (!isalnum((unsigned char)*letter) && !strchr("!#$%&'*+-.^_`|~", *letter))
            return false;
    return *text;
}

static char *next_line(char **rest)
{
    char *line = strsep(rest, "\n");
    line[strcspn(line, "\r")] = '\0';
    return line;
}

static char *trimmed(char *text)
{
    text += strspn(text, " \t");
    for (size_t length = strlen(text); length && strchr(" \t", text[length - 1]);)
        text[--length] = '\0';
    return text;
}

static struct http_refusal parse_headers(char *rest, struct http_request *request)
{
    for (char *value; *(value = next_line(&rest));) {
        const char *name = strsep(&value, ":");
        if (!value || !is_token(name))
            return malformed("a header is not NAME: VALUE");
        const char **field = !strcasecmp(name, "Host")     ? &request->host
                             : !strcasecmp(name, "Origin") ? &request->origin
                                                           : NULL;
        if (field && *field)
            return malformed("Host or Origin is given twice");
        if (field)
            *field = trimmed(value);
    }
    return (struct http_refusal){0};
}

/* The head ends with an empty line. */
static struct http_refusal parse_head(char *head, struct http_request *request)
{
    char *version = next_line(&head);
    *request = (struct http_request){.method = strsep(&version, " ")};
    char *target = strsep(&version, " ");
    if (!version || !is_token(request->method) || *target != '/' || !starts_with(version, "HTTP/"))
        return malformed("the first line is not like GET /path HTTP/1.1");
    bool needs_host = strcmp(version, "HTTP/1.1") == 0;
    if (!needs_host && strcmp(version, "HTTP/1.0") != 0)
        return (struct http_refusal){"505 HTTP Version Not Supported",
                                     "only HTTP/1.0 and HTTP/1.1 are spoken here"};
    request->path = strsep(&target, "?");
    request->query = target ? target : "";
    struct http_refusal refusal = parse_headers(head, request);
    return !refusal.status && needs_host && !request->host ? malformed("there is no Host header")
                                                           : refusal;
}

bool http_request_parse(char *text, size_t length, struct http_request *request,
                        struct http_refusal *refusal)
{
    length = length < HTTP_REQUEST_BYTES ? length : HTTP_REQUEST_BYTES;
    size_t bytes = head_bytes(text, length);
    if (has_control_bytes(text, bytes ? bytes : length)) {
        *refusal = malformed("the request has control characters; only plain HTTP is spoken here");
    } else if (bytes) {
        text[bytes - 1] = '\0';
        *refusal = parse_head(text, request);
    } else if (length == HTTP_REQUEST_BYTES) {
        *refusal = (struct http_refusal){
            memchr(text, '\n', length) ? "431 Request Header Fields Too Large" : "414 URI Too Long",
            "a request may have 16 KB at most"};
    } else {
        return false;
    }
    return true;
}

char *http_request_parameter(const struct http_request *request, const char *name)
{
    for (const char *item = request->query; *item; item += *item == '&') {
        size_t length = strcspn(item, "&"), name_length = strcspn(item, "=&");
        size_t skipped = name_length + (name_length < length);
        if (name_length == strlen(name) && starts_with(item, name))
            return xstrndup(item + skipped, length - skipped);
        item += length;
    }
    return NULL;
}

bool http_request_names_loopback(const struct http_request *request)
{
    struct address address;
    return request->host && address_parse(request->host, false, &address) &&
           address_is_loopback(&address);
}
