/* The entries of .eh_frame and .debug_frame, and their instructions. */
#pragma once

#include "dwarf/module/module.h"
#include "dwarf/reader.h"

/* An FDE, with what its CIE says. */
struct cfi_entry {
    const struct cfi_section *section;
    bool in_eh_frame;
    uint64_t offset; /* In its section. */
    uint64_t bias, start, end;

    uint64_t code_alignment;
    int64_t data_alignment;
    unsigned return_register;
    bool is_signal_frame;
    bool has_handlers; /* It has a table of the places at which exceptions land. */
    uint8_t address_size, pointer_encoding, handlers_encoding;
    struct reader augmentation, initial_instructions, instructions;
};

/* The entry that covers `address`, from .eh_frame or else from .debug_frame. */
bool cfi_find_entry(struct module *module, uint64_t address, struct cfi_entry *entry);

/* The entry that its section has straight after `entry`. */
bool cfi_next_entry(const struct cfi_entry *entry, struct cfi_entry *next);

/* Whether the module has any entry at all. */
bool cfi_has_entries(struct module *module);

/* Reads a code address as the entry encodes them. */
uint64_t cfi_read_address(const struct cfi_entry *entry, struct reader *reader);

/* Reads a field in one of the DW_EH_PE_ encodings. `here` is its address. */
uint64_t cfi_read_number(struct reader *reader, uint8_t encoding, size_t address_size);
uint64_t cfi_read_pointer(struct reader *reader, uint8_t encoding, size_t address_size,
                          uint64_t here);

/* The address of the entry's table of handlers (LSDA), or 0. False if that cannot be read. */
bool cfi_find_handlers(const struct cfi_entry *entry, uint64_t *table);

/* The next entry of the loaded file's .eh_frame. `offset` is 0 at first. */
bool cfi_walk_eh_frame(struct module *module, uint64_t *offset, struct cfi_entry *entry);
