#include "dwarf/unwind/cfi.h"

#include <dwarf.h>

#include "dwarf/module/memo.h"

enum operand {
    NO_OPERAND,
    REGISTER,
    REGISTER_IN_OPCODE,
    SOURCE_REGISTER,
    PLAIN_OFFSET,
    OFFSET,
    SIGNED_OFFSET,
    NEGATED_OFFSET,
    BLOCK,
    ADDRESS,
    DELTA_IN_OPCODE,
    DELTA_1,
    DELTA_2,
    DELTA_4,
};

enum {
    OPERAND_IN_OPCODE = 0x3f
};

#define FORM(name, action, kind, ...) \
    [DW_CFA_##name] = { "DW_CFA_" #name, action, kind, { __VA_ARGS__ } }

static const struct form {
    const char *name;
    enum cfi_action action;
    enum rule_kind kind;
    enum operand operands[2];
} forms[] = {
    FORM(nop, CFI_NOTHING, 0, NO_OPERAND),
    FORM(GNU_args_size, CFI_NOTHING, 0, PLAIN_OFFSET),
    FORM(set_loc, CFI_ADVANCE, 0, ADDRESS),
    FORM(advance_loc, CFI_ADVANCE, 0, DELTA_IN_OPCODE),
    FORM(advance_loc1, CFI_ADVANCE, 0, DELTA_1),
    FORM(advance_loc2, CFI_ADVANCE, 0, DELTA_2),
    FORM(advance_loc4, CFI_ADVANCE, 0, DELTA_4),
    FORM(undefined, CFI_SET_RULE, RULE_UNDEFINED, REGISTER),
    FORM(same_value, CFI_SET_RULE, RULE_SAME_VALUE, REGISTER),
    FORM(offset, CFI_SET_RULE, RULE_OFFSET, REGISTER_IN_OPCODE, OFFSET),
    FORM(offset_extended, CFI_SET_RULE, RULE_OFFSET, REGISTER, OFFSET),
    FORM(offset_extended_sf, CFI_SET_RULE, RULE_OFFSET, REGISTER, SIGNED_OFFSET),
    FORM(GNU_negative_offset_extended, CFI_SET_RULE, RULE_OFFSET, REGISTER, NEGATED_OFFSET),
    FORM(val_offset, CFI_SET_RULE, RULE_VAL_OFFSET, REGISTER, OFFSET),
    FORM(val_offset_sf, CFI_SET_RULE, RULE_VAL_OFFSET, REGISTER, SIGNED_OFFSET),
    FORM(register, CFI_SET_RULE, RULE_REGISTER, REGISTER, SOURCE_REGISTER),
    FORM(expression, CFI_SET_RULE, RULE_EXPRESSION, REGISTER, BLOCK),
    FORM(val_expression, CFI_SET_RULE, RULE_VAL_EXPRESSION, REGISTER, BLOCK),
    FORM(restore, CFI_RESTORE_RULE, 0, REGISTER_IN_OPCODE),
    FORM(restore_extended, CFI_RESTORE_RULE, 0, REGISTER),
    FORM(def_cfa, CFI_SET_CFA, RULE_REGISTER, SOURCE_REGISTER, PLAIN_OFFSET),
    FORM(def_cfa_sf, CFI_SET_CFA, RULE_REGISTER, SOURCE_REGISTER, SIGNED_OFFSET),
    FORM(def_cfa_expression, CFI_SET_CFA, RULE_VAL_EXPRESSION, BLOCK),
    FORM(def_cfa_register, CFI_SET_CFA_REGISTER, RULE_REGISTER, SOURCE_REGISTER),
    FORM(def_cfa_offset, CFI_SET_CFA_OFFSET, RULE_REGISTER, PLAIN_OFFSET),
    FORM(def_cfa_offset_sf, CFI_SET_CFA_OFFSET, RULE_REGISTER, SIGNED_OFFSET),
    FORM(remember_state, CFI_REMEMBER, 0, NO_OPERAND),
    FORM(restore_state, CFI_RESTORE_STATE, 0, NO_OPERAND),
    FORM(AARCH64_negate_ra_state, CFI_TOGGLE_SIGNING, 0, NO_OPERAND),
};

static uint16_t read_register_number(struct reader *code)
{
    uint64_t number = read_uleb(code);
    code->failed |= number > UINT16_MAX;
    return (uint16_t)number;
}

static void read_operand(const struct cfi_entry *entry, struct reader *code, uint8_t opcode,
                         enum operand operand, struct cfi_instruction *instruction)
{
    struct cfi_rule *rule = &instruction->rule;
    uint64_t factor = (uint64_t)entry->data_alignment;
    switch (operand) {
    case NO_OPERAND:
        break;
    case REGISTER:
        rule->dwarf = read_register_number(code);
        break;
    case REGISTER_IN_OPCODE:
        rule->dwarf = opcode & OPERAND_IN_OPCODE;
        break;
    case SOURCE_REGISTER:
        rule->source = read_register_number(code);
        break;
    case PLAIN_OFFSET:
        rule->offset = (int64_t)read_uleb(code);
        break;
    case OFFSET:
    case SIGNED_OFFSET:
        rule->offset = (int64_t)(read_leb128(code, operand == SIGNED_OFFSET) * factor);
        break;
    case NEGATED_OFFSET:
        rule->offset = (int64_t)-(read_uleb(code) * factor);
        break;
    case BLOCK:
        rule->expression.size = read_uleb(code);
        rule->expression.bytes = read_bytes(code, rule->expression.size);
        rule->expression.address_size = entry->address_size;
        break;
    case ADDRESS:
        instruction->location = cfi_read_address(entry, code);
        break;
    case DELTA_IN_OPCODE:
        instruction->location += (opcode & OPERAND_IN_OPCODE) * entry->code_alignment;
        break;
    case DELTA_1:
    case DELTA_2:
    case DELTA_4:
        instruction->location +=
            read_unsigned(code, (size_t)1 << (operand - DELTA_1)) * entry->code_alignment;
        break;
    }
}

bool cfi_next_instruction(const struct cfi_entry *entry, struct reader *code, uint64_t location,
                          struct cfi_instruction *instruction)
{
    uint8_t opcode = read_byte(code);
    size_t index = opcode > OPERAND_IN_OPCODE ? opcode & ~(unsigned)OPERAND_IN_OPCODE : opcode;
    const struct form *form = &forms[index];
    if (!form->name)
        return false;
    *instruction =
        (struct cfi_instruction){ form->name, form->action, location, { .kind = form->kind } };
    for (size_t i = 0; i < COUNT_OF(form->operands); i++)
        read_operand(entry, code, opcode, form->operands[i], instruction);
    return !code->failed;
}

/* What DW_CFA_remember_state keeps. */
struct rule_set {
    struct cfi_rule cfa;
    bool return_address_is_signed;
    size_t count;
    struct cfi_rule rules[CFI_MAX_RULES];
};

struct interpreter {
    const struct cfi_entry *entry;
    uint64_t start, end; /* Of the row being built. */
    struct rule_set current, initial;
    UT_array remembered; /* struct rule_set */
};

static const struct cfi_rule *find_rule(const struct cfi_rule *rules, size_t count, unsigned dwarf)
{
    for (size_t i = 0; i < count; i++) {
        if (rules[i].dwarf == dwarf)
            return &rules[i];
    }
    return NULL;
}

/* With a NULL `rule`, the register is no longer mentioned. */
static bool set_rule(struct rule_set *set, unsigned dwarf, const struct cfi_rule *rule)
{
    const struct cfi_rule *old = find_rule(set->rules, set->count, dwarf);
    if (old)
        set->rules[old - set->rules] = set->rules[--set->count];
    if (set->count == CFI_MAX_RULES)
        return !rule;
    if (rule)
        set->rules[set->count++] = *rule;
    return true;
}

static bool apply(struct interpreter *state, const struct cfi_instruction *instruction)
{
    struct rule_set *set = &state->current;
    const struct cfi_rule *rule = &instruction->rule;
    size_t depth = utarray_len(&state->remembered);
    switch (instruction->action) {
    case CFI_NOTHING:
        break;
    case CFI_ADVANCE:
        if (instruction->location < state->start)
            return false;
        state->start = instruction->location;
        break;
    case CFI_SET_RULE:
        return set_rule(set, rule->dwarf, rule);
    case CFI_RESTORE_RULE:
        return set_rule(set, rule->dwarf,
                        find_rule(state->initial.rules, state->initial.count, rule->dwarf));
    case CFI_SET_CFA: {
        /* Assembly code goes back from an expression by naming only the register. */
        int64_t offset = rule->kind == RULE_REGISTER ? rule->offset : set->cfa.offset;
        set->cfa = *rule;
        set->cfa.offset = offset;
        break;
    }
    case CFI_SET_CFA_REGISTER:
        set->cfa.kind = RULE_REGISTER;
        set->cfa.source = rule->source;
        break;
    case CFI_SET_CFA_OFFSET:
        set->cfa.offset = rule->offset;
        break;
    case CFI_REMEMBER:
        utarray_push_back(&state->remembered, set);
        return depth < CFI_MAX_REMEMBERED;
    case CFI_RESTORE_STATE:
        if (depth == 0)
            return false;
        *set = *ARRAY_AT(struct rule_set, &state->remembered, depth - 1);
        utarray_pop_back(&state->remembered);
        break;
    case CFI_TOGGLE_SIGNING:
        set->return_address_is_signed = !set->return_address_is_signed;
        break;
    }
    return true;
}

/* Runs `code` until it would move past `address`. */
static bool run(struct interpreter *state, struct reader code, uint64_t address)
{
    while (reader_left(&code)) {
        struct cfi_instruction instruction;
        if (!cfi_next_instruction(state->entry, &code, state->start, &instruction))
            return false;
        if (instruction.location > address) {
            state->end = MIN(state->end, instruction.location);
            return true;
        }
        if (!apply(state, &instruction))
            return false;
    }
    return true;
}

static int compare_rules(const void *first, const void *second)
{
    return ((const struct cfi_rule *)first)->dwarf - ((const struct cfi_rule *)second)->dwarf;
}

static void run_entry(const struct cfi_entry *entry, uint64_t address, struct arena *arena,
                      struct cfi_row *row)
{
    struct interpreter state = {
        .entry = entry,
        .start = entry->start,
        .end = entry->end,
        .remembered = ARRAY_OF(struct rule_set),
    };
    bool sound = run(&state, entry->initial_instructions, address);
    state.initial = state.current;
    sound = sound && run(&state, entry->instructions, address);
    array_free(&state.remembered);

    struct rule_set *set = &state.current;
    qsort(set->rules, set->count, sizeof *set->rules, compare_rules);
    *row = (struct cfi_row){
        .start = state.start - entry->bias,
        .end = state.end - entry->bias,
        .is_damaged = !sound,
        .in_eh_frame = entry->in_eh_frame,
        .is_signal_frame = entry->is_signal_frame,
        .return_address_is_signed = set->return_address_is_signed,
        .return_register = entry->return_register,
        .cfa = set->cfa,
        .rules = arena_copy(arena, set->rules, set->count * sizeof *set->rules),
        .rule_count = set->count,
    };
}

const struct cfi_rule *cfi_row_rule(const struct cfi_row *row, unsigned dwarf)
{
    return find_rule(row->rules, row->rule_count, dwarf);
}

const struct cfi_row *cfi_row_at(struct module *module, uint64_t address)
{
    static const struct memo_kind kind = { sizeof(struct cfi_row) };
    bool is_new;
    struct cfi_row *row = shared_record(module, &kind, address - module_bias(module), &is_new);
    struct cfi_entry entry;
    if (is_new && cfi_find_entry(module, address, &entry))
        run_entry(&entry, address, shared_arena(module), row);
    return row->end ? row : NULL;
}
