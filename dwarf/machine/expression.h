/* DWARF expressions as bytes, and their operations.
 *
 * dwstub decodes these itself rather than use libdw's Dwarf_Op. libdw 0.188 refuses any expression
 * with DW_OP_GNU_uninit, and the rest of its location list with it; it reads an implicit pointer's
 * offset as unsigned; and it takes only attributes, so that no test could hand it raw bytes. */
#pragma once

#include <elfutils/libdw.h>

#include "base/buffer.h"
#include "base/error.h"

struct expression {
    const uint8_t *bytes;
    size_t size;
    uint8_t address_size;
    uint8_t reference_size; /* Of an offset in .debug_info. */
    Dwarf_CU *unit;         /* NULL outside .debug_info and location lists. */
    bool from_llvm;         /* clang and rustc mean some operations in their own way. */
};

struct operation {
    uint8_t code;
    /* The one code for all that mean the same: DW_OP_constu for DW_OP_lit3, DW_OP_regx and
     * DW_OP_bregx for their short forms, the standard operation for its GNU forerunner. */
    uint8_t meaning;
    uint64_t operands[2];    /* As `meaning` has them. Signed ones are sign-extended. */
    struct expression block; /* An operand that is a constant's bytes or an inner expression. */
};

/* Decodes the operation at `*offset`, and moves past it. False if it is unknown or cut short. */
bool expression_next(const struct expression *expression, size_t *offset,
                     struct operation *operation);

/* The same for all of an expression. False unless that is exactly one operation. */
bool expression_only_operation(const struct expression *expression, struct operation *operation);

/* Whether the expression is one DW_OP_regN or DW_OP_regx, and if so for which register. */
bool expression_names_register(const struct expression *expression, unsigned *dwarf);

/* Such as "DW_OP_breg7". Appends the code in hex if it is unknown. */
void operation_add_name(struct buffer *out, uint8_t code);

/* Appends a constant's bytes, as "[01 ff]". */
void expression_add_bytes(struct buffer *out, const uint8_t *bytes, size_t size);

/* Appends what an operation refers to. Embed it. */
struct operation_annotator {
    void (*annotate)(struct operation_annotator *annotator, struct buffer *out,
                     const struct expression *expression, const struct operation *operation);
};

/* Appends the operations, as "DW_OP_breg7 8; DW_OP_deref". */
void expression_add_text(struct buffer *out, const struct expression *expression);
void expression_add_annotated(struct buffer *out, const struct expression *expression,
                              struct operation_annotator *annotator);
