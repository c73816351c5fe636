#include "stub/cli/locations_json.h"

#include <inttypes.h>

#include "dwarf/machine/loclist.h"
#include "dwarf/module/symbols.h"
#include "dwarf/source/die.h"
#include "dwarf/source/units.h"
#include "dwarf/span.h"
#include "stub/present/json.h"

/* Names what operations refer to: in brackets in the text, and for some in a list too. */
struct describer {
    struct operation_annotator annotator;
    struct module *module;
    json_t *references;
};

static const char *register_name(struct module *module, uint64_t dwarf)
{
    const struct arch *arch = module_arch(module);
    const struct reg *reg = arch && dwarf <= INT16_MAX
                                ? reg_by_dwarf(reg_layout_baseline(arch), (unsigned)dwarf)
                                : NULL;
    return reg ? reg->name : NULL;
}

static const char *die_name_at(const struct expression *from, uint64_t offset, bool in_unit)
{
    Dwarf_Die die;
    return offset != 0 && die_at_offset(from->unit, offset, in_unit, &die) ? dwarf_diename(&die)
                                                                           : NULL;
}

static const char *symbol_name_at(struct module *module, uint64_t address)
{
    const struct symbol *symbol = symbol_at(module, address);
    return symbol && symbol->address == address ? symbol->name : NULL;
}

/* NULL where the operation refers to nothing that has a name. */
static const char *referent_name(struct module *module, const struct expression *from,
                                 const struct operation *operation)
{
    uint64_t operand = operation->operands[0];
    switch (operation->meaning) {
    case DW_OP_regx:
    case DW_OP_bregx:
    case DW_OP_regval_type:
        return register_name(module, operand);
    case DW_OP_addr:
        return symbol_name_at(module, operand);
    case DW_OP_implicit_pointer:
    case DW_OP_call_ref:
    case DW_OP_GNU_variable_value:
        return die_name_at(from, operand, false);
    case DW_OP_call4:
    case DW_OP_GNU_parameter_ref:
    case DW_OP_const_type:
    case DW_OP_convert:
    case DW_OP_reinterpret:
        return die_name_at(from, operand, true);
    case DW_OP_deref_type:
    case DW_OP_xderef_type:
        return die_name_at(from, operation->operands[1], true);
    default:
        return NULL;
    }
}

static json_t *add_reference(struct describer *describer, const char *kind, const char *name)
{
    json_t *reference = json_object();
    json_set_text(reference, "kind", kind);
    json_set_text(reference, "name", name);
    json_array_append_new(describer->references, reference);
    return reference;
}

/* A variable has an entry of its own, but a string literal's bytes would be shown nowhere else. */
static void describe_pointer(struct describer *describer, struct buffer *out,
                             const struct expression *from, const struct operation *operation,
                             const char *name)
{
    json_t *reference = add_reference(describer, "implicit-pointer", name);
    json_object_set_new(reference, "offset", json_integer((json_int_t)operation->operands[1]));
    Dwarf_Die die;
    Dwarf_Attribute attribute;
    if (name || !die_at_offset(from->unit, operation->operands[0], false, &die) ||
        !dwarf_attr(&die, DW_AT_location, &attribute))
        return;
    AUTO_BUFFER struct buffer text = { 0 };
    expression_add_text(&text, &location_list_of(describer->module, &attribute)->otherwise);
    json_set_text(reference, "expression", text.data);
    if (text.size > 0)
        buffer_printf(out, " (%s)", text.data);
}

static void annotate(struct operation_annotator *annotator, struct buffer *out,
                     const struct expression *from, const struct operation *operation)
{
    struct describer *describer = CONTAINER_OF(annotator, struct describer, annotator);
    const char *name = referent_name(describer->module, from, operation);
    if (name)
        buffer_printf(out, " (%s)", name);
    size_t start = 0;
    struct operation inner;
    uint64_t address;
    if (operation->meaning == DW_OP_implicit_pointer)
        describe_pointer(describer, out, from, operation, name);
    else if (operation->meaning == DW_OP_GNU_parameter_ref)
        add_reference(describer, "parameter", name);
    else if (operation->meaning == DW_OP_entry_value &&
             expression_next(&operation->block, &start, &inner))
        add_reference(describer, "entry-value", referent_name(describer->module, from, &inner));
    else if ((operation->meaning == DW_OP_addrx || operation->meaning == DW_OP_constx) &&
             unit_indexed_address(describer->module, from->unit, operation->operands[0], &address))
        buffer_printf(out, " (0x%" PRIx64 ")", address);
}

/* Completes `object`, which holds the entry's range if it has one, and appends it. */
static void add_entry(json_t *entries, json_t *object, struct module *module,
                      const struct expression *expression)
{
    struct describer describer = { { annotate }, module, json_array() };
    AUTO_BUFFER struct buffer text = { 0 };
    expression_add_annotated(&text, expression, &describer.annotator);
    json_set_text(object, "expression", buffer_text(&text));
    if (json_array_size(describer.references) > 0)
        json_object_set(object, "refers_to", describer.references);
    json_decref(describer.references);
    json_array_append_new(entries, object);
}

json_t *locations_json(struct module *module, const struct location_list *list)
{
    json_t *entries = json_array();
    for (size_t i = 0; list && i < list->count; i++) {
        json_t *object = json_object();
        json_set_address(object, "start", list->entries[i].start);
        json_set_address(object, "end", list->entries[i].end);
        add_entry(entries, object, module, &list->entries[i].expression);
    }
    if (list && list->otherwise.size > 0)
        add_entry(entries, json_object(), module, &list->otherwise);
    return entries;
}

/* The address ranges at which the variable has a location, sorted. They may overlap. */
static void list_covered(const struct variable *variable, bool is_constant, UT_array *spans)
{
    const struct location_list *list = variable->locations;
    if (is_constant || (list && list->otherwise.size > 0))
        utarray_push_back(spans, &((struct span){ 0, UINT64_MAX }));
    for (size_t i = 0; list && i < list->count; i++) {
        if (list->entries[i].expression.size > 0)
            utarray_push_back(spans,
                              &((struct span){ list->entries[i].start, list->entries[i].end }));
    }
    spans_sort(spans);
}

static void set_coverage(json_t *object, const struct variable *variable, Dwarf_Die *scope)
{
    AUTO_ARRAY UT_array spans = ARRAY_OF(struct span);
    list_covered(variable, json_object_get(object, "constant"), &spans);
    uint64_t total = 0;
    uint64_t covered = 0;
    for (struct range_cursor at = { .module = variable->module, .die = scope }; range_next(&at);) {
        total += at.end - at.start;
        uint64_t counted_to = at.start;
        ARRAY_EACH(struct span, span, &spans) {
            uint64_t start = MAX(span->start, counted_to);
            uint64_t end = MIN(span->end, at.end);
            if (start < end) {
                covered += end - start;
                counted_to = end;
            }
        }
    }
    json_object_set_new(object, "scope_bytes", json_integer((json_int_t)total));
    json_object_set_new(object, "covered_bytes", json_integer((json_int_t)covered));
}

static void set_constant(json_t *object, Dwarf_Die die)
{
    Dwarf_Attribute attribute;
    if (!die_location_attribute(&die, &attribute) || attribute.code != DW_AT_const_value)
        return;
    AUTO_BUFFER struct buffer text = { 0 };
    Dwarf_Block block;
    uint64_t number;
    if (dwarf_formstring(&attribute))
        buffer_printf(&text, "\"%s\"", dwarf_formstring(&attribute));
    else if (dwarf_formblock(&attribute, &block) == 0)
        expression_add_bytes(&text, block.data, block.length);
    else if (attribute_number(&attribute, &number) || dwarf_formaddr(&attribute, &number) == 0)
        buffer_printf(&text, attribute_is_signed(&attribute) ? "%" PRId64 : "%" PRIu64, number);
    json_set_text(object, "constant", text.data);
}

json_t *variable_locations_json(const struct variable *variable, Dwarf_Die *scope)
{
    json_t *object = json_object();
    json_set_text(object, "name", variable->name);
    if (scope)
        json_set_text(object, "role", variable->role == ROLE_ARGUMENT ? "argument" : "local");
    json_set_text(object, "type", variable->type->name);
    set_constant(object, variable->die);
    if (scope)
        set_coverage(object, variable, scope);
    if (variable->locations && variable->locations->is_damaged)
        json_object_set_new(object, "damaged", json_true());
    json_object_set_new(object, "locations", locations_json(variable->module, variable->locations));
    return object;
}
