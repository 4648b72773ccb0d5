#include "export/model/table.h"

#include "symbolize/base/index.h"
#include "symbolize/base/vec.h"

void *table_push(const struct model_table *table, void *owner, const void *row)
{
    struct rows *rows = table_rows(table, owner);
    if (rows->count == rows->capacity)
        rows->items = vec_grow(rows->items, &rows->capacity, rows->count + 1, table->row_bytes);
    return memmove(table_row(table, owner, rows->count++), row, table->row_bytes);
}

uint64_t integer_load(const void *where, size_t bytes)
{
    return bytes == sizeof(uint64_t)   ? *(const uint64_t *)where
           : bytes == sizeof(uint32_t) ? *(const uint32_t *)where
           : bytes == sizeof(uint16_t) ? *(const uint16_t *)where
                                       : *(const uint8_t *)where;
}

void integer_store(void *where, size_t bytes, uint64_t value)
{
    if (bytes == sizeof(uint64_t))
        *(uint64_t *)where = value;
    else if (bytes == sizeof(uint32_t))
        *(uint32_t *)where = value;
    else if (bytes == sizeof(uint16_t))
        *(uint16_t *)where = value;
    else
        *(uint8_t *)where = value;
}

static uint64_t value_of(const struct field *field, const void *row)
{
    return integer_load((const char *)row + field->offset, field->bytes);
}

uint64_t row_key_hash(const struct field *fields, const void *row)
{
    uint64_t hash = 0;
    for (const struct field *field = fields; field->name; field++)
        if (field->role == ROLE_KEY)
            hash = hash_mix(hash, value_of(field, row));
    return hash;
}

bool row_keys_equal(const struct field *fields, const void *row, const void *other)
{
    for (const struct field *field = fields; field->name; field++)
        if (field->role == ROLE_KEY && value_of(field, row) != value_of(field, other))
            return false;
    return true;
}

static uint64_t combine(enum role role, uint64_t first, uint64_t second)
{
    switch (role) {
    case ROLE_SUM:
        return first + second;
    case ROLE_MAX:
        return first > second ? first : second;
    case ROLE_MIN:
        return first < second ? first : second;
    case ROLE_ANY:
        return first | second;
    default:
        return first;
    }
}

void row_add(const struct field *fields, void *sum, const void *row)
{
    for (const struct field *field = fields; field->name; field++) {
        size_t bytes = field->bytes < sizeof(uint64_t) ? field->bytes : sizeof(uint64_t);
        for (size_t at = field->offset; at < field->offset + field->bytes; at += bytes)
            integer_store((char *)sum + at, bytes,
                          combine(field->role, integer_load((char *)sum + at, bytes),
                                  integer_load((const char *)row + at, bytes)));
    }
}

bool row_remap(const struct field *fields, void *row, const struct remapping *remapping)
{
    bool whole = true;
    for (const struct field *field = fields; field->name; field++) {
        const uint32_t *ids = remapping->ids[field->content];
        if (!ids && field->content != IS_TIME)
            continue;
        uint64_t old = value_of(field, row), value = ids ? ids[old] : remap_time(remapping, old);
        integer_store((char *)row + field->offset, field->bytes, value);
        whole &= value || !field->needed;
    }
    return whole;
}

void table_remap(const struct model_table *table, void *owner, const struct remapping *remapping)
{
    size_t count = table_rows(table, owner)->count;
    table_rows(table, owner)->count = 0;
    for (size_t place = 0; place < count; place++)
        if (row_remap(table->fields, table_row(table, owner, place), remapping))
            table_push(table, owner, table_row(table, owner, place));
}

void remapping_free(struct remapping *remapping)
{
    for (int content = 0; content < CONTENTS; content++)
        free(remapping->ids[content]);
}
