/* Writes JSON that is valid whatever the values are. Errors show in the stream's ferror.
 * JSON libraries build the whole tree in memory, or refuse a path that is not UTF-8. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "symbolize/base/vec.h"

/* Start with `struct json json = {.out = stream}`, and finish with json_finish. */
struct json {
    FILE *out;
    size_t line_depth; /* members nested up to this deep get a line each; deeper ones share it */
    VEC(char) closers; /* of the objects and arrays that are open */
    bool has_member;   /* the innermost of them is not empty */
};

/* Each `key` names the value inside an object, and is ignored elsewhere. */
void json_object(struct json *json, const char *key);
void json_array(struct json *json, const char *key);
/* Closes the innermost object or array. */
void json_end(struct json *json);

/* NULL gives null. Invalid UTF-8 becomes U+FFFD, and control characters are escaped, so the output
 * is safe on a terminal. */
void json_string(struct json *json, const char *key, const char *text);
void json_unsigned(struct json *json, const char *key, uint64_t value);
/* For an id or a line number: 0 gives null. */
void json_nonzero(struct json *json, const char *key, uint64_t value);
void json_signed(struct json *json, const char *key, int64_t value);
/* Infinities and NaN give null. */
void json_double(struct json *json, const char *key, double value);
void json_bool(struct json *json, const char *key, bool value);

/* Closes all that is open, and ends the line. */
void json_finish(struct json *json);
