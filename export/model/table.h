/* How a table of the model describes itself, and what can be done to any row from that alone.
 * totals.h and tables.c have the descriptions. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint32_t string_id, module_id, frame_id, stack_id, process_id, thread_id;

/* What becomes of a field when one row is added to another. */
enum role {
    ROLE_KEY,   /* only rows whose keys are all equal are added */
    ROLE_LABEL, /* the first row's value stays */
    ROLE_SUM,
    ROLE_MAX,
    ROLE_MIN,
    ROLE_ANY, /* a flag, or a set of them */
};

enum content {
    IS_NUMBER,
    IS_TIME, /* a moment, which moves with the clock; a duration is a number */
    IS_STRING,
    IS_MODULE,
    IS_STACK,
    IS_PROCESS,
    IS_THREAD,
    CONTENTS,
};

#define SKIP_ROW UINT32_MAX

struct field {
    const char *name;     /* in the struct and in totals.proto; may be "outer.inner" */
    size_t offset, bytes; /* of an integer, or of an array of uint64_t that is summed */
    enum role role;
    enum content content;
    bool needed; /* an id that is never 0 */
    /* Of an enum: a value past `last` is a later release's, and is read as `otherwise`. */
    uint32_t last, otherwise;
};

/* Define ROW as the struct's type first. Designated members of `struct field` may follow. */
#define FIELD(member, its_role, ...)                                                         \
    {                                                                                        \
        .name = #member, .offset = offsetof(ROW, member), .bytes = sizeof((ROW *)0)->member, \
        .role = its_role, .content = __VA_ARGS__                                             \
    }

/* The usual kinds. */
#define KEY(member, ...) FIELD(member, ROLE_KEY, __VA_ARGS__)
#define LABEL(member, ...) FIELD(member, ROLE_LABEL, __VA_ARGS__)
#define SUM(member) FIELD(member, ROLE_SUM, IS_NUMBER)
#define MOST(member) FIELD(member, ROLE_MAX, IS_NUMBER)
#define ANY(member) FIELD(member, ROLE_ANY, IS_NUMBER)
#define EARLIEST(member) FIELD(member, ROLE_MIN, IS_TIME)
#define LATEST(member) FIELD(member, ROLE_MAX, IS_TIME)

struct model_table {
    const char *name; /* in its owner, and in the message Tables of totals.proto */
    size_t offset;    /* of its VEC in its owner */
    size_t row_bytes;
    const struct field *fields;           /* up to one without a name */
    bool (*is_possible)(const void *row); /* for a row from a file; may be NULL */
};

/* Designated members of `struct model_table` may follow the fields. */
#define TABLE(owner, vec, ...)                                              \
    {                                                                       \
        .name = #vec, .offset = offsetof(owner, vec),                       \
        .row_bytes = sizeof *((owner *)0)->vec.items, .fields = __VA_ARGS__ \
    }

enum { MAX_ROW_BYTES = 1024 };

/* Room for a row of any table. */
struct any_row {
    uint64_t words[MAX_ROW_BYTES / sizeof(uint64_t)];
};

/* A VEC of any type. */
struct __attribute__((may_alias)) rows {
    char *items;
    size_t count, capacity;
};

static inline struct rows *table_rows(const struct model_table *table, const void *owner)
{
    return (struct rows *)((char *)owner + table->offset);
}

static inline void *table_row(const struct model_table *table, const void *owner, size_t place)
{
    return table_rows(table, owner)->items + place * table->row_bytes;
}

/* Appends a copy of the row, and returns where it is until the next. */
void *table_push(const struct model_table *table, void *owner, const void *row);

/* Of an unsigned integer of 1, 2, 4 or 8 bytes. */
uint64_t integer_load(const void *where, size_t bytes);
void integer_store(void *where, size_t bytes, uint64_t value);

uint64_t row_key_hash(const struct field *fields, const void *row);
bool row_keys_equal(const struct field *fields, const void *row, const void *other);
/* Adds each field by its role, whatever the keys are. */
void row_add(const struct field *fields, void *sum, const void *row);

/* From one numbering and clock to another. A zeroed one changes nothing. */
struct remapping {
    uint32_t *ids[CONTENTS]; /* for each kind of id, the new by the old; NULL keeps them */
    uint64_t shift_ns;
};

static inline uint64_t remap_time(const struct remapping *remapping, uint64_t time_ns)
{
    return time_ns + remapping->shift_ns < time_ns ? UINT64_MAX : time_ns + remapping->shift_ns;
}

/* Returns false if an id that the row needs has become 0: the row must then be dropped. */
bool row_remap(const struct field *fields, void *row, const struct remapping *remapping);
/* The same for each row of a table, which loses those that must be dropped. */
void table_remap(const struct model_table *table, void *owner, const struct remapping *remapping);
void remapping_free(struct remapping *remapping);
