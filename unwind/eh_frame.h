/* Finds a function's entry in a module's .eh_frame. */
#pragma once

#include "unwind/cursor.h"

/* Nothing outside [start, end) is read, whatever the tables say. */
struct eh_frame_tables {
    uintptr_t start, end;
    uintptr_t header; /* .eh_frame_hdr */
};

/* An FDE, with what it inherits from its CIE. */
struct eh_frame_entry {
    uintptr_t function_start, function_bytes;
    struct cursor common_program, program;
    uint64_t code_factor, data_factor, return_register;
    uint8_t address_encoding;
    bool has_augmentation_data, is_signal_frame;
};

/* Returns false unless a well-formed FDE starts at `record`. */
bool eh_frame_read_entry(const struct eh_frame_tables *tables, uintptr_t record,
                         struct eh_frame_entry *entry);

static inline bool eh_frame_covers(const struct eh_frame_entry *entry, uintptr_t address)
{
    return address - entry->function_start < entry->function_bytes;
}

/* Returns false if no well-formed entry covers the instruction at `address`. */
bool eh_frame_find(const struct eh_frame_tables *tables, uintptr_t address,
                   struct eh_frame_entry *entry);

/* Whether the header has a search table. `section` gets the start of .eh_frame, or 0. */
bool eh_frame_has_table(const struct eh_frame_tables *tables, uintptr_t *section);

/* Reads an address in one of the DW_EH_PE encodings. */
uintptr_t eh_frame_read_address(struct cursor *cursor, unsigned encoding);
