#include "dwarf/machine/expression.h"

#include <dwarf.h>
#include <inttypes.h>
#include <limits.h>

#include "dwarf/reader.h"

enum form {
    NONE,
    U1,
    U2,
    U4,
    U8,
    S1,
    S2,
    S4,
    S8,
    ULEB,
    SLEB,
    ADDRESS,
    REFERENCE, /* To a DIE, by its offset in .debug_info. */
    UNIT_DIE2, /* To a DIE, by its offset in the unit: in two bytes, four, or a ULEB128. */
    UNIT_DIE4,
    UNIT_DIE,
    BYTES,      /* After a ULEB128 length. */
    BYTES1,     /* After a length of one byte. */
    EXPRESSION, /* After a ULEB128 length. */
    ENCODED,    /* In the DW_EH_PE_* encoding that the first operand gives. */
};

struct definition {
    const char *name;
    uint8_t meaning;
    uint8_t forms[2];
};

#define ALIAS(name, meaning, ...) [DW_OP_##name] = { #name, DW_OP_##meaning, { __VA_ARGS__ } }
#define OP(name, ...) ALIAS(name, name, __VA_ARGS__)

/* Of a series of 32 that hold an operand in their code, only the first is here. */
static const struct definition definitions[256] = {
    OP(addr, ADDRESS),
    OP(deref, NONE),
    ALIAS(const1u, constu, U1),
    ALIAS(const1s, constu, S1),
    ALIAS(const2u, constu, U2),
    ALIAS(const2s, constu, S2),
    ALIAS(const4u, constu, U4),
    ALIAS(const4s, constu, S4),
    ALIAS(const8u, constu, U8),
    ALIAS(const8s, constu, S8),
    OP(constu, ULEB),
    ALIAS(consts, constu, SLEB),
    OP(dup, NONE),
    OP(drop, NONE),
    OP(over, NONE),
    OP(pick, U1),
    OP(swap, NONE),
    OP(rot, NONE),
    OP(xderef, NONE),
    OP(abs, NONE),
    OP(and, NONE),
    OP(div, NONE),
    OP(minus, NONE),
    OP(mod, NONE),
    OP(mul, NONE),
    OP(neg, NONE),
    OP(not, NONE),
    OP(or, NONE),
    OP(plus, NONE),
    OP(plus_uconst, ULEB),
    OP(shl, NONE),
    OP(shr, NONE),
    OP(shra, NONE),
    OP(xor, NONE),
    OP(bra, S2),
    OP(eq, NONE),
    OP(ge, NONE),
    OP(gt, NONE),
    OP(le, NONE),
    OP(lt, NONE),
    OP(ne, NONE),
    OP(skip, S2),
    [DW_OP_lit0] = { "lit", DW_OP_constu, { NONE } },
    [DW_OP_reg0] = { "reg", DW_OP_regx, { NONE } },
    [DW_OP_breg0] = { "breg", DW_OP_bregx, { SLEB } },
    OP(regx, ULEB),
    OP(fbreg, SLEB),
    OP(bregx, ULEB, SLEB),
    OP(piece, ULEB),
    OP(deref_size, U1),
    OP(xderef_size, U1),
    OP(nop, NONE),
    OP(push_object_address, NONE),
    ALIAS(call2, call4, UNIT_DIE2),
    OP(call4, UNIT_DIE4),
    OP(call_ref, REFERENCE),
    OP(form_tls_address, NONE),
    OP(call_frame_cfa, NONE),
    OP(bit_piece, ULEB, ULEB),
    OP(implicit_value, BYTES),
    OP(stack_value, NONE),
    OP(implicit_pointer, REFERENCE, SLEB),
    OP(addrx, ULEB),
    OP(constx, ULEB),
    OP(entry_value, EXPRESSION),
    OP(const_type, UNIT_DIE, BYTES1),
    OP(regval_type, ULEB, UNIT_DIE),
    OP(deref_type, U1, UNIT_DIE),
    OP(xderef_type, U1, UNIT_DIE),
    OP(convert, UNIT_DIE),
    OP(reinterpret, UNIT_DIE),
    ALIAS(GNU_push_tls_address, form_tls_address, NONE),
    OP(GNU_uninit, NONE),
    OP(GNU_encoded_addr, U1, ENCODED),
    ALIAS(GNU_implicit_pointer, implicit_pointer, REFERENCE, SLEB),
    ALIAS(GNU_entry_value, entry_value, EXPRESSION),
    ALIAS(GNU_const_type, const_type, UNIT_DIE, BYTES1),
    ALIAS(GNU_regval_type, regval_type, ULEB, UNIT_DIE),
    ALIAS(GNU_deref_type, deref_type, U1, UNIT_DIE),
    ALIAS(GNU_convert, convert, UNIT_DIE),
    ALIAS(GNU_reinterpret, reinterpret, UNIT_DIE),
    OP(GNU_parameter_ref, UNIT_DIE4),
    ALIAS(GNU_addr_index, addrx, ULEB),
    ALIAS(GNU_const_index, constx, ULEB),
    OP(GNU_variable_value, REFERENCE),
};

static const uint8_t fixed_sizes[ENCODED + 1] = {
    [U1] = 1, [U2] = 2, [U4] = 4, [U8] = 8,        [S1] = 1,
    [S2] = 2, [S4] = 4, [S8] = 8, [UNIT_DIE2] = 2, [UNIT_DIE4] = 4,
};

enum {
    SERIES_LENGTH = 32,
    MAX_NESTING = 4, /* Of inner expressions, when printed. */
};

static bool is_signed(enum form form)
{
    return (form >= S1 && form <= S8) || form == SLEB;
}

static bool in_series(uint8_t code)
{
    return code >= DW_OP_lit0 && code <= DW_OP_breg31;
}

static unsigned series_index(uint8_t code)
{
    return in_series(code) ? (unsigned)(code - DW_OP_lit0) % SERIES_LENGTH : 0;
}

static const struct definition *definition_of(uint8_t code)
{
    return &definitions[code - series_index(code)];
}

static enum form encoded_form(uint64_t encoding)
{
    static const uint8_t forms[16] = {
        [DW_EH_PE_absptr] = ADDRESS, [DW_EH_PE_uleb128] = ULEB, [DW_EH_PE_udata2] = U2,
        [DW_EH_PE_udata4] = U4,      [DW_EH_PE_udata8] = U8,    [DW_EH_PE_sleb128] = SLEB,
        [DW_EH_PE_sdata2] = S2,      [DW_EH_PE_sdata4] = S4,    [DW_EH_PE_sdata8] = S8,
    };
    return forms[encoding % COUNT_OF(forms)];
}

static uint64_t read_operand(struct reader *reader, const struct expression *expression,
                             enum form form, struct expression *block)
{
    switch (form) {
    case NONE:
        reader->failed = true;
        return 0;
    case ULEB:
    case SLEB:
    case UNIT_DIE:
        return read_leb128(reader, form == SLEB);
    case ADDRESS:
        return read_unsigned(reader, expression->address_size);
    case REFERENCE:
        return read_unsigned(reader, expression->reference_size);
    case BYTES:
    case BYTES1:
    case EXPRESSION:
        *block = *expression;
        block->size = form == BYTES1 ? read_unsigned(reader, 1) : read_uleb(reader);
        block->bytes = read_bytes(reader, block->size);
        return block->size;
    default: {
        uint64_t number = read_unsigned(reader, fixed_sizes[form]);
        return is_signed(form) ? (uint64_t)sign_extend(number, 8U * fixed_sizes[form]) : number;
    }
    }
}

bool expression_next(const struct expression *expression, size_t *offset,
                     struct operation *operation)
{
    if (*offset >= expression->size)
        return false;
    uint8_t code = expression->bytes[*offset];
    const struct definition *definition = definition_of(code);
    *operation = (struct operation){ code, definition->meaning, { series_index(code) }, { 0 } };
    struct reader reader =
        reader_of(expression->bytes + *offset + 1, expression->size - *offset - 1);
    reader.failed = !definition->name;
    uint64_t *operand = &operation->operands[in_series(code)];
    for (size_t i = 0; i < COUNT_OF(definition->forms) && definition->forms[i] != NONE; i++) {
        enum form form = definition->forms[i];
        if (form == ENCODED)
            form = encoded_form(operation->operands[0]);
        *operand++ = read_operand(&reader, expression, form, &operation->block);
    }
    if (!reader.failed)
        *offset = expression->size - reader_left(&reader);
    return !reader.failed;
}

bool expression_only_operation(const struct expression *expression, struct operation *operation)
{
    size_t end = 0;
    return expression_next(expression, &end, operation) && end == expression->size;
}

bool expression_names_register(const struct expression *expression, unsigned *dwarf)
{
    struct operation operation;
    if (!expression_only_operation(expression, &operation) || operation.meaning != DW_OP_regx ||
        operation.operands[0] > UINT_MAX)
        return false;
    *dwarf = (unsigned)operation.operands[0];
    return true;
}

void operation_add_name(struct buffer *out, uint8_t code)
{
    const char *name = definition_of(code)->name;
    if (!name)
        buffer_printf(out, "DW_OP_0x%02x", code);
    else if (in_series(code))
        buffer_printf(out, "DW_OP_%s%u", name, series_index(code));
    else
        buffer_printf(out, "DW_OP_%s", name);
}

void expression_add_bytes(struct buffer *out, const uint8_t *bytes, size_t size)
{
    buffer_add_char(out, '[');
    for (size_t i = 0; i < size; i++)
        buffer_printf(out, "%s%02x", i > 0 ? " " : "", bytes[i]);
    buffer_add_char(out, ']');
}

struct printer {
    struct buffer *out;
    struct operation_annotator *annotator;
    unsigned depth;
};

static void add_operations(struct printer printer, const struct expression *expression);

static void add_operand(struct printer printer, enum form form, uint64_t number,
                        const struct expression *block)
{
    struct buffer *out = printer.out;
    if (form == EXPRESSION && printer.depth++ < MAX_NESTING) {
        buffer_add_char(out, '(');
        add_operations(printer, block);
        buffer_add_char(out, ')');
    } else if (form >= BYTES && form <= EXPRESSION) {
        buffer_add_char(out, ' ');
        expression_add_bytes(out, block->bytes, block->size);
    } else if (form >= REFERENCE && form <= UNIT_DIE) {
        buffer_printf(out, " <0x%" PRIx64 ">", number);
    } else if (form == ADDRESS || form == ENCODED) {
        buffer_printf(out, " 0x%" PRIx64, number);
    } else if (form != NONE) {
        buffer_printf(out, is_signed(form) ? " %" PRId64 : " %" PRIu64, number);
    }
}

static void add_operations(struct printer printer, const struct expression *expression)
{
    struct buffer *out = printer.out;
    for (size_t offset = 0; offset < expression->size;) {
        uint8_t code = expression->bytes[offset];
        if (offset > 0)
            buffer_add_text(out, "; ");
        operation_add_name(out, code);
        struct operation operation;
        if (!expression_next(expression, &offset, &operation)) {
            buffer_add_text(out, definition_of(code)->name ? " (cut short)" : " (unknown)");
            return;
        }
        const uint8_t *forms = definition_of(code)->forms;
        add_operand(printer, forms[0], operation.operands[in_series(code)], &operation.block);
        add_operand(printer, forms[1], operation.operands[1], &operation.block);
        if (printer.annotator)
            printer.annotator->annotate(printer.annotator, out, expression, &operation);
    }
}

void expression_add_annotated(struct buffer *out, const struct expression *expression,
                              struct operation_annotator *annotator)
{
    add_operations((struct printer){ out, annotator, 0 }, expression);
}

void expression_add_text(struct buffer *out, const struct expression *expression)
{
    expression_add_annotated(out, expression, NULL);
}
