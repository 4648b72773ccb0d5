/* The recording's tables of text: names, and the calls that hooks stand for. */
#pragma once

#include "preload/recording/recording.h"

/* Returns the same ref for the same text, in any process, or REF_OTHER when the table is full. */
ref name_intern(const char *text, size_t length);
ref name_intern_string(const char *text);

/* Returns the ref of a text that some process has interned, or 0. */
ref name_find(const char *text, size_t length);

/* For what gives other records their meaning, such as modules and command lines. However many paths
 * the program uses, there is room for these. */
ref name_intern_essential(const char *text, size_t length);

/* Well mixed in all its bits. */
uint64_t name_hash(const char *text, size_t length);

/* Returns the text, which may not be terminated, or NULL. */
const char *name_text(ref name, size_t *length);

/* What a hook records. Each hook keeps one in a static variable. */
struct call_type {
    char name[27]; /* not a pointer, which every process would have to relocate */
    uint8_t category, action;
    uint8_t traits;          /* enum call_trait */
    _Atomic uint16_t number; /* in the recording, once used */
};

uint16_t call_type_register(struct call_type *type);

static inline uint16_t call_type_number(struct call_type *type)
{
    uint16_t number = LOAD(&type->number);
    return LIKELY(number) ? number : call_type_register(type);
}

#define CALL_TYPE(label, category, action) CALL_TYPE_WITH(label, category, action, 0)
#define CALL_TYPE_WITH(label, its_category, its_action, its_traits)                           \
    ({                                                                                        \
        static struct call_type type_ = {label, CATEGORY_##its_category, ACTION_##its_action, \
                                         its_traits, 0};                                      \
        &type_;                                                                               \
    })
