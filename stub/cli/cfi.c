/* `dwstub cfi`. */
#include <inttypes.h>

#include "dwarf/module/symbols.h"
#include "dwarf/unwind/cfi.h"
#include "stub/cli/open.h"
#include "stub/present/json.h"

struct settings {
    bool instructions;
};

static void add_register(struct buffer *out, const struct reg_layout *layout, unsigned dwarf)
{
    const struct reg *reg = reg_by_dwarf(layout, dwarf);
    if (reg)
        buffer_add_text(out, reg->name);
    else
        buffer_printf(out, "reg%u", dwarf);
}

static void set_register(json_t *object, const char *key, const struct reg_layout *layout,
                         unsigned dwarf)
{
    AUTO_BUFFER struct buffer name = { 0 };
    add_register(&name, layout, dwarf);
    json_set_text(object, key, name.data);
}

static void add_rule(struct buffer *out, const struct reg_layout *layout,
                     const struct cfi_rule *rule)
{
    if (rule->kind == RULE_OFFSET || rule->kind == RULE_EXPRESSION)
        buffer_add_text(out, "saved at ");
    switch (rule->kind) {
    case RULE_UNDEFINED:
        buffer_add_text(out, "undefined");
        break;
    case RULE_SAME_VALUE:
        buffer_add_text(out, "same value");
        break;
    case RULE_OFFSET:
    case RULE_VAL_OFFSET:
        buffer_printf(out, "cfa%+" PRId64, rule->offset);
        break;
    case RULE_REGISTER:
        add_register(out, layout, rule->source);
        if (rule->offset)
            buffer_printf(out, "%+" PRId64, rule->offset);
        break;
    case RULE_EXPRESSION:
    case RULE_VAL_EXPRESSION:
        expression_add_text(out, &rule->expression);
        break;
    }
}

static json_t *rule_json(const struct reg_layout *layout, const struct cfi_rule *rule)
{
    static const char *const kinds[] = {
        [RULE_UNDEFINED] = "undefined",
        [RULE_SAME_VALUE] = "same-value",
        [RULE_OFFSET] = "offset",
        [RULE_VAL_OFFSET] = "val-offset",
        [RULE_REGISTER] = "register",
        [RULE_EXPRESSION] = "expression",
        [RULE_VAL_EXPRESSION] = "val-expression",
    };
    AUTO_BUFFER struct buffer text = { 0 };
    add_rule(&text, layout, rule);
    json_t *object = json_pack("{ssss}", "rule", kinds[rule->kind], "text", buffer_text(&text));
    if (rule->kind == RULE_REGISTER)
        set_register(object, "register", layout, rule->source);
    if (rule->kind == RULE_REGISTER || rule->kind == RULE_OFFSET || rule->kind == RULE_VAL_OFFSET)
        json_object_set_new(object, "offset", json_integer(rule->offset));
    return object;
}

static json_t *register_json(const struct reg_layout *layout, const struct cfi_rule *rule,
                             bool by_abi)
{
    json_t *object = json_object();
    set_register(object, "name", layout, rule->dwarf);
    json_object_set_new(object, "dwarf", json_integer(rule->dwarf));
    json_object_update_new(object, rule_json(layout, rule));
    if (by_abi)
        json_object_set_new(object, "by_abi", json_true());
    return object;
}

static json_t *registers_json(const struct reg_layout *layout, const struct cfi_row *row)
{
    const char *link_name = layout->arch->link_register_name;
    json_t *list = json_array();
    for (size_t i = 0; i < row->rule_count; i++)
        json_array_append_new(list, register_json(layout, &row->rules[i], false));
    ARRAY_EACH(const struct reg, reg, &layout->regs) {
        struct cfi_rule implied = { .kind = RULE_SAME_VALUE, .dwarf = (uint16_t)reg->dwarf };
        bool is_kept = reg->callee_saved || (link_name && strcmp(reg->name, link_name) == 0);
        if (is_kept && reg != layout->sp && reg->dwarf != NO_DWARF_NUMBER &&
            !cfi_row_rule(row, implied.dwarf))
            json_array_append_new(list, register_json(layout, &implied, true));
    }
    return list;
}

static void add_instruction(struct buffer *out, const struct reg_layout *layout,
                            const struct cfi_instruction *instruction)
{
    const struct cfi_rule *rule = &instruction->rule;
    enum cfi_action action = instruction->action;
    buffer_printf(out, "%s ", instruction->name);
    if (action == CFI_ADVANCE)
        buffer_printf(out, "to 0x%" PRIx64, instruction->location);
    else if (action == CFI_SET_CFA_OFFSET || (action == CFI_NOTHING && rule->offset))
        buffer_printf(out, "%" PRId64, rule->offset);
    else if (action == CFI_SET_CFA || action == CFI_SET_CFA_REGISTER)
        add_rule(out, layout, rule);
    else if (action == CFI_SET_RULE || action == CFI_RESTORE_RULE)
        add_register(out, layout, rule->dwarf);
    else
        buffer_truncate(out, out->size - 1);
    if (action == CFI_SET_RULE) {
        buffer_add_text(out, ": ");
        add_rule(out, layout, rule);
    }
}

/* Those that have run by `address`. */
static json_t *instructions_json(const struct reg_layout *layout, const struct cfi_entry *entry,
                                 struct reader code, uint64_t address)
{
    json_t *list = json_array();
    struct cfi_instruction instruction = { .location = entry->start };
    while (reader_left(&code) &&
           cfi_next_instruction(entry, &code, instruction.location, &instruction) &&
           instruction.location <= address) {
        AUTO_BUFFER struct buffer text = { 0 };
        add_instruction(&text, layout, &instruction);
        json_array_append_new(list, json_string(text.data));
    }
    return list;
}

static json_t *row_json(struct module *module, const struct cfi_row *row, uint64_t address,
                        bool with_instructions)
{
    const struct reg_layout *layout = reg_layout_baseline(module_arch(module));
    const struct symbol *symbol = symbol_at(module, address);
    AUTO_FREE char *function = symbol ? symbol_demangle(symbol->name, false) : NULL;
    json_t *object = json_object();
    json_set_address(object, "address", address);
    json_set_text(object, "function", function);
    json_set_text(object, "section", row->in_eh_frame ? ".eh_frame" : ".debug_frame");
    json_set_address(object, "start", row->start);
    json_set_address(object, "end", row->end);
    json_object_set_new(object, "signal_frame", json_boolean(row->is_signal_frame));
    set_register(object, "return_address_register", layout, row->return_register);
    json_object_set_new(object, "return_address_signed",
                        json_boolean(row->return_address_is_signed));
    json_object_set_new(object, "cfa", rule_json(layout, &row->cfa));
    json_object_set_new(object, "registers", registers_json(layout, row));
    struct cfi_entry entry;
    if (with_instructions && cfi_find_entry(module, address, &entry)) {
        json_object_set_new(object, "cie_instructions",
                            instructions_json(layout, &entry, entry.initial_instructions, address));
        json_object_set_new(object, "fde_instructions",
                            instructions_json(layout, &entry, entry.instructions, address));
    }
    return object;
}

static bool is_set(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

static void add_registers_text(struct buffer *out, const json_t *registers)
{
    AUTO_BUFFER struct buffer kept = { 0 };
    for (size_t i = 0; i < json_array_size(registers); i++) {
        const json_t *reg = json_array_get(registers, i);
        if (is_set(reg, "by_abi"))
            buffer_printf(&kept, " %s", json_get_text(reg, "name"));
        else
            buffer_printf(out, "  %s: %s\n", json_get_text(reg, "name"),
                          json_get_text(reg, "text"));
    }
    if (kept.size)
        buffer_printf(out, "  same value, by the ABI:%s\n", kept.data);
}

static void add_instructions_text(struct buffer *out, const char *heading, const json_t *list)
{
    if (list)
        buffer_printf(out, "  %s instructions:\n", heading);
    for (size_t i = 0; i < json_array_size(list); i++)
        buffer_printf(out, "    %s\n", json_string_value(json_array_get(list, i)));
}

/* The text is the JSON, laid out for people. */
static void add_row_text(struct output *output, const json_t *row)
{
    struct buffer *text = &output->text;
    output_add_styled(output, STYLE_ADDRESS, json_get_text(row, "address"));
    if (json_get_text(row, "function")) {
        buffer_add_text(text, " in ");
        output_add_styled(output, STYLE_FUNCTION, json_get_text(row, "function"));
    }
    buffer_printf(text, ": %s row from %s to %s%s\n", json_get_text(row, "section"),
                  json_get_text(row, "start"), json_get_text(row, "end"),
                  is_set(row, "signal_frame") ? ", a signal frame" : "");
    buffer_printf(text, "  cfa: %s\n", json_get_text(json_object_get(row, "cfa"), "text"));
    buffer_printf(text, "  return address: %s%s\n", json_get_text(row, "return_address_register"),
                  is_set(row, "return_address_signed") ? ", signed" : "");
    add_registers_text(text, json_object_get(row, "registers"));
    add_instructions_text(text, "CIE", json_object_get(row, "cie_instructions"));
    add_instructions_text(text, "FDE", json_object_get(row, "fde_instructions"));
}

static struct error *explain_no_row(struct module *module, const struct cfi_row *row,
                                    uint64_t address)
{
    if (row)
        return error_new(ERROR_INVALID, "the call frame information of %s is damaged at 0x%" PRIx64,
                         module_path(module), address);
    if (cfi_has_entries(module))
        return error_not_covered(module, "call frame information", address);
    return error_new(ERROR_NOT_FOUND, "%s has no call frame information; build it with -g",
                     module_path(module));
}

static struct error *run(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    struct output *output = &invocation->output;
    AUTO_ARRAY UT_array addresses = ARRAY_OF(uint64_t);
    AUTO_MODULES struct modules *modules = NULL;
    TRY(invocation_addresses(invocation, &addresses));
    TRY(invocation_open_file(invocation, &modules));
    struct module *module = modules_at(modules, 0);
    TRY(module_require_arch(module));

    json_auto_t *rows = json_array();
    struct error *error = NULL;
    ARRAY_EACH(const uint64_t, address, &addresses) {
        const struct cfi_row *row = cfi_row_at(module, *address);
        if (row && !row->is_damaged)
            json_array_append_new(rows, row_json(module, row, *address, settings->instructions));
        else if (!error)
            error = explain_no_row(module, row, *address);
    }
    if (output->json && json_array_size(rows))
        output_add_json(output, json_pack("{sisssO}", "schema", 1, "arch",
                                          module_arch(module)->name, "rows", rows));
    for (size_t i = 0; !output->json && i < json_array_size(rows); i++)
        add_row_text(output, json_array_get(rows, i));
    output_module_warnings(output, modules);
    return error;
}

static const struct option_row options[] = {
    { "instructions", NULL, "List the CFA instructions that lead to each row.", option_set_true,
      .offset = offsetof(struct settings, instructions) },
    { 0 },
};

static const struct command_example examples[] = {
    { "cfi ./app 0x1189", "Show how to unwind from an instruction." },
    { "cfi ./app --instructions 0x1189", "Show the instructions behind that too." },
    { 0 },
};

const struct command cfi_command = {
    .name = "cfi",
    .summary = "Show the unwinding rules at an address.",
    .usage = "FILE [--instructions] ADDRESS...",
    .description =
        "The rules come from .eh_frame or .debug_frame. An ADDRESS is hexadecimal, as the "
        "file has it: without the address at which it is loaded.",
    .options = options,
    .examples = examples,
    .flags = COMMAND_INSPECTS,
    .min_operands = 2,
    .max_operands = ANY_NUMBER,
    .settings_size = sizeof(struct settings),
    .run = run,
};
