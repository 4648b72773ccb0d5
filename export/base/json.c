#include "export/base/json.h"

#include <inttypes.h>
#include <math.h>

#include "export/base/utf8.h"

/* Returns the code of a C0 or C1 control character or of DEL, and otherwise 0. */
static unsigned control_code(const char *character)
{
    const unsigned char *bytes = (const unsigned char *)character;
    if (bytes[0] < ' ' || bytes[0] == 0x7f)
        return bytes[0];
    return bytes[0] == 0xc2 && bytes[1] < 0xa0 ? bytes[1] : 0;
}

static void put_quoted(FILE *out, const char *text)
{
    const char *end = text + strlen(text), *plain = text;
    fputc('"', out);
    for (size_t size; text < end; text += size) {
        size = utf8_character_bytes(text, end - text);
        if (size && !control_code(text) && *text != '"' && *text != '\\')
            continue;
        fwrite(plain, 1, text - plain, out);
        if (!size) {
            fputs(UTF8_REPLACEMENT, out);
            size = 1;
        } else if (control_code(text)) {
            fprintf(out, "\\u%04x", control_code(text));
        } else {
            fprintf(out, "\\%c", *text);
        }
        plain = text + size;
    }
    fwrite(plain, 1, end - plain, out);
    fputc('"', out);
}

static void start_line(struct json *json)
{
    fprintf(json->out, "\n%*s", (int)(2 * json->closers.count), "");
}

static void start_value(struct json *json, const char *key)
{
    if (!json->closers.count)
        return;
    bool own_line = json->closers.count <= json->line_depth;
    if (json->has_member)
        fputs(own_line ? "," : ", ", json->out);
    json->has_member = true;
    if (own_line)
        start_line(json);
    if (*VEC_LAST(&json->closers) == '}') {
        put_quoted(json->out, key ? key : "");
        fputs(": ", json->out);
    }
}

static void start_container(struct json *json, const char *key, char opener, char closer)
{
    start_value(json, key);
    fputc(opener, json->out);
    VEC_PUSH(&json->closers, closer);
    json->has_member = false;
}

void json_object(struct json *json, const char *key)
{
    start_container(json, key, '{', '}');
}

void json_array(struct json *json, const char *key)
{
    start_container(json, key, '[', ']');
}

void json_end(struct json *json)
{
    if (!json->closers.count)
        return;
    char closer = json->closers.items[--json->closers.count];
    if (json->has_member && json->closers.count < json->line_depth)
        start_line(json);
    fputc(closer, json->out);
    json->has_member = true;
}

void json_string(struct json *json, const char *key, const char *text)
{
    start_value(json, key);
    if (text)
        put_quoted(json->out, text);
    else
        fputs("null", json->out);
}

void json_unsigned(struct json *json, const char *key, uint64_t value)
{
    start_value(json, key);
    fprintf(json->out, "%" PRIu64, value);
}

void json_nonzero(struct json *json, const char *key, uint64_t value)
{
    if (value)
        json_unsigned(json, key, value);
    else
        json_string(json, key, NULL);
}

void json_signed(struct json *json, const char *key, int64_t value)
{
    start_value(json, key);
    fprintf(json->out, "%" PRId64, value);
}

void json_double(struct json *json, const char *key, double value)
{
    start_value(json, key);
    if (!isfinite(value)) {
        fputs("null", json->out);
        return;
    }
    /* 17 digits always read back exactly, but would show 0.1 as 0.10000000000000001. */
    char text[32];
    snprintf(text, sizeof text, "%.15g", value);
    if (strtod(text, NULL) != value)
        snprintf(text, sizeof text, "%.17g", value);
    fputs(text, json->out);
}

void json_bool(struct json *json, const char *key, bool value)
{
    start_value(json, key);
    fputs(value ? "true" : "false", json->out);
}

void json_finish(struct json *json)
{
    while (json->closers.count)
        json_end(json);
    fputc('\n', json->out);
    VEC_FREE(&json->closers);
}
