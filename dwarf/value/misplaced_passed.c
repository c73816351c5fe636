/* Structs and arrays that LLVM places in the caller's part of the stack. */
#include <dwarf.h>

#include "dwarf/source/die.h"
#include "dwarf/value/misplaced.h"
#include "dwarf/value/slot.h"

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

const char *misplaced_there_because(const struct claim *claim, const struct location *location)
{
    const struct variable *variable = claim->variable;
    const struct expression *expression = claim->expression;
    const struct piece *piece = location->pieces;
    struct operation only;
    if (!claim->frame || !expression->from_llvm || variable->locations->is_list ||
        type_is_scalar(variable->type) || piece->kind != PIECE_MEMORY ||
        !expression_only_operation(expression, &only) || only.meaning != DW_OP_fbreg)
        return NULL;
    const struct frame *host = frame_host(claim->frame);
    if (!host || !host->scope_count || !host->has_cfa || piece->address < host->cfa)
        return NULL;

    /* Where an argument's address comes on the stack, rustc gives that slot as the argument. It
     * looks the same as one that an `extern "C"` function is passed whole. */
    Dwarf_Die function = host->scopes[host->scope_count - 1];
    if (die_language(&function) == DW_LANG_Rust &&
        variable->type->size > expression->address_size && rust_may_pass_on_stack(host, &function))
        return "rustc does not say whether its stack slot holds it or its address";
    /* The optimiser drops a caller's copy that is not read, but keeps its description. */
    if (die_is_optimized(&function) && !slot_may_be_named(host, variable, piece->address))
        return "the function never reads it, so its caller need not have passed it";
    return NULL;
}
