/* Structs and arrays that LLVM places in the caller's part of the stack. */
#include <dwarf.h>

#include "dwarf/module/memo.h"
#include "dwarf/source/die.h"
#include "dwarf/unwind/cfi.h"
#include "dwarf/value/misplaced.h"

enum {
    RUST_HIDDEN_WORDS = 2 /* The address of a result, and what a closure has captured. */
};

/* Rust passes up to two words as they are, and anything larger by its address. */
static bool rust_may_pass_on_stack(const struct frame *host, Dwarf_Die *function)
{
    const struct arch *arch = host->stack->view->arch;
    uint64_t word = arch->address_size;
    unsigned words = RUST_HIDDEN_WORDS;
    DIE_EACH_CHILD(child, function) {
        if (dwarf_tag(&child) != DW_TAG_formal_parameter)
            continue;
        uint64_t size = type_of_die(host->module, &child)->size;
        words += size > word && size <= 2 * word ? 2 : 1;
    }
    return words > arch->abi->arguments.integer_count;
}

/* `slot` counts from the CFA. */
static bool code_may_name(const struct frame *host, struct span span, struct span slot)
{
    const struct arch *arch = host->stack->view->arch;
    for (uint64_t pc = span.start; pc < span.end;) {
        struct code code = { .address = pc, .trap = arch->traps };
        code.bytes = module_file_bytes(host->module, pc, &code.size);
        const struct cfi_row *row = cfi_row_at(host->module, pc);
        if (!code.bytes || !row || row->cfa.kind != RULE_REGISTER)
            return true;
        struct memory_operand operand = arch->memory_operand(&code);
        uint64_t offset = (uint64_t)operand.offset - (uint64_t)row->cfa.offset;
        if (!operand.instruction_size ||
            (operand.base == row->cfa.source && offset >= slot.start && offset < slot.end))
            return true;
        pc += operand.instruction_size;
    }
    return false;
}

static bool function_may_name(const struct frame *host, Dwarf_Die *function, struct span slot)
{
    uint64_t bias = module_bias(host->module);
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &start, &end)) > 0;) {
        if (code_may_name(host, (struct span){ start + bias, end + bias }, slot))
            return true;
    }
    return false;
}

/* The optimiser drops a caller's copy that the function does not read, but not its description. */
static bool is_never_read(const struct frame *host, Dwarf_Die *function,
                          const struct variable *variable, uint64_t offset)
{
    static const struct memo_kind kind = { sizeof(bool) };
    bool is_optimized =
        die_flag(function, DW_AT_call_all_calls) || die_flag(function, DW_AT_GNU_all_call_sites);
    if (!is_optimized || !host->stack->view->arch->memory_operand)
        return false;
    bool is_new;
    bool *is_read = memo_record(host->module, &kind, (uintptr_t)variable->die.addr, &is_new);
    if (is_new)
        *is_read = function_may_name(host, function,
                                     (struct span){ offset, offset + variable->type->size });
    return !*is_read;
}

const char *misplaced_there_because(struct frame *frame, const struct variable *variable,
                                    const struct expression *expression,
                                    const struct location *location)
{
    const struct piece *piece = location->pieces;
    struct operation only;
    if (!frame || !expression->from_llvm || variable->locations->is_list ||
        type_is_scalar(variable->type) || piece->kind != PIECE_MEMORY ||
        !expression_only_operation(expression, &only) || only.meaning != DW_OP_fbreg)
        return NULL;
    const struct frame *host = frame_host(frame);
    if (!host || !host->scope_count || !host->has_cfa || piece->address < host->cfa)
        return NULL;

    /* Where an argument's address comes on the stack, rustc gives that slot as the argument. It
     * looks the same as one that an `extern "C"` function is passed whole. */
    Dwarf_Die function = host->scopes[host->scope_count - 1];
    if (die_language(&function) == DW_LANG_Rust &&
        variable->type->size > expression->address_size && rust_may_pass_on_stack(host, &function))
        return "rustc does not say whether its stack slot holds it or its address";
    return is_never_read(host, &function, variable, piece->address - host->cfa)
               ? "the function never reads it, so its caller need not have passed it"
               : NULL;
}
