/* Call frame information: the rules that lead from the registers at an address to the caller's.
 *
 * libdw splits the sections into records, and we run their instructions. Its own rows cannot tell
 * an undefined register from one that is never mentioned, start too early after
 * DW_CFA_restore_state, and keep neither the instructions nor an expression's bytes. */
#pragma once

#include "dwarf/machine/expression.h"
#include "dwarf/unwind/cfientry.h"

enum {
    CFI_MAX_RULES = 64,      /* Registers that one row mentions. */
    CFI_MAX_REMEMBERED = 64, /* Rows under DW_CFA_remember_state. */
};

enum rule_kind {
    RULE_UNDEFINED,
    RULE_SAME_VALUE,
    RULE_OFFSET,         /* Saved at the CFA plus `offset`. */
    RULE_VAL_OFFSET,     /* It is that sum. */
    RULE_REGISTER,       /* It is register `source`, plus `offset` for the CFA itself. */
    RULE_EXPRESSION,     /* Saved at the address that `expression` gives. */
    RULE_VAL_EXPRESSION, /* It is that number. */
};

struct cfi_rule {
    enum rule_kind kind;
    uint16_t dwarf, source;
    int64_t offset;
    struct expression expression;
};

struct cfi_row {
    uint64_t start, end; /* Unbiased. */
    bool is_damaged;     /* Its instructions make no sense, and the rest means nothing. */
    bool in_eh_frame, is_signal_frame;
    bool return_address_is_signed;
    unsigned return_register;
    struct cfi_rule cfa;    /* RULE_REGISTER, RULE_VAL_EXPRESSION or RULE_UNDEFINED */
    struct cfi_rule *rules; /* By register number. What is not mentioned follows the ABI. */
    size_t rule_count;
};

/* The row for `address`, or NULL if no entry covers it. Cached; it lives as long as the module. */
const struct cfi_row *cfi_row_at(struct module *module, uint64_t address);

/* NULL for a register that the row does not mention. */
const struct cfi_rule *cfi_row_rule(const struct cfi_row *row, unsigned dwarf);

enum cfi_action {
    CFI_NOTHING,
    CFI_ADVANCE,  /* To `location`. */
    CFI_SET_RULE, /* To `rule`, as are those below that take anything. */
    CFI_RESTORE_RULE,
    CFI_SET_CFA,
    CFI_SET_CFA_REGISTER,
    CFI_SET_CFA_OFFSET,
    CFI_REMEMBER,
    CFI_RESTORE_STATE,
    CFI_TOGGLE_SIGNING,
};

/* A decoded instruction, with its operands multiplied by the alignment factors. */
struct cfi_instruction {
    const char *name;
    enum cfi_action action;
    uint64_t location; /* In force after it. */
    struct cfi_rule rule;
};

/* Decodes the instruction at `code`, which stands at `location`. False if it is unknown or cut
 * short. */
bool cfi_next_instruction(const struct cfi_entry *entry, struct reader *code, uint64_t location,
                          struct cfi_instruction *instruction);
