/* Gives the input to the parser of requests: whole, and as it would come in two parts. */
#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "export/http/request.h"

static void check_request(const struct http_request *request)
{
    assert(*request->method && *request->path == '/' && !strchr(request->path, '?'));
    const char *parts[] = {request->method, request->path, request->query, request->host,
                           request->origin};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        assert(!parts[i] || !strpbrk(parts[i], "\r\n"));
    char *seconds = http_request_parameter(request, "seconds");
    assert(!seconds || (!strchr(seconds, '&') && strstr(request->query, "seconds")));
    free(seconds);
    assert(!http_request_names_loopback(request) || request->host);
}

/* Returns NULL while it is undecided. The copy has no byte to spare, for the sanitizer's sake. */
static const char *verdict_on(const uint8_t *data, size_t size)
{
    char *text = memcpy(malloc(size), data, size);
    struct http_request request;
    struct http_refusal refusal;
    bool is_decided = http_request_parse(text, size, &request, &refusal);
    assert(is_decided || (size < HTTP_REQUEST_BYTES && memcmp(text, data, size) == 0));
    if (is_decided && !refusal.status)
        check_request(&request);
    free(text);
    return !is_decided ? NULL : refusal.status ? refusal.status : "accepted";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    const char *early = verdict_on(data, size / 2), *whole = verdict_on(data, size);
    assert(!early || (whole && strcmp(early, whole) == 0));
    return 0;
}
