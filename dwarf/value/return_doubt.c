/* When a function need not leave its result where the C ABI says. */
#include "dwarf/machine/loclist.h"
#include "dwarf/module/symbols.h"
#include "dwarf/source/units.h"
#include "dwarf/value/language.h"
#include "dwarf/value/return_place.h"
#include "dwarf/value/variable.h"

enum {
    USE_MAX_STEPS = 200,
};

/* A walk along the code that runs after a return, in search of a use of one register. */
struct use_search {
    const struct arch *arch;
    unsigned dwarf;
    unsigned steps;
};

/* Without a `frame`, the walk ends at a return. */
static bool is_used_from(struct use_search *search, struct module *module, struct frame *frame,
                         uint64_t pc)
{
    const struct arch *arch = search->arch;
    while (module && ++search->steps < USE_MAX_STEPS) {
        struct code code = { .address = pc, .trap = arch->traps };
        code.bytes = module_file_bytes(module, pc, &code.size);
        if (!code.bytes)
            return false;
        struct frame_effect effect = arch->frame_effect(&code);
        if (effect.kind == EFFECT_UNKNOWN || effect.kind == EFFECT_CALL)
            return false;
        enum register_use use = arch->register_use(&code, search->dwarf);
        if (use != REGISTER_IS_KEPT)
            return use == REGISTER_IS_USED;
        if (effect.kind == EFFECT_COMPUTED_JUMP || effect.is_tail_call ||
            (effect.kind == EFFECT_RETURN && !frame))
            return false;
        if (effect.kind == EFFECT_BRANCH && is_used_from(search, module, frame, effect.target))
            return true;

        pc = effect.kind == EFFECT_JUMP ? effect.target : pc + effect.size;
        if (effect.kind == EFFECT_RETURN) {
            do
                frame = frame_outer(frame_host(frame));
            while (frame && frame_host(frame)->kind == FRAME_TAIL_CALL);
            pc = frame && !frame->interrupted ? frame->pc : 0;
            module = frame ? frame->module : NULL;
        }
    }
    return false;
}

static bool is_used_after_return(struct frame *caller, unsigned dwarf)
{
    struct use_search search = { caller->stack->view->arch, .dwarf = dwarf };
    return search.arch->register_use && is_used_from(&search, caller->module, caller, caller->pc);
}

/* Whether the caller's own code shows that it finds the result in that place. */
static bool caller_uses(struct frame *caller, const struct type *type,
                        const struct return_place *place)
{
    uint64_t covered = 0;
    for (size_t i = 0; i < place->part_count && covered < type->size; i++) {
        if (!is_used_after_return(caller, place->parts[i].dwarf))
            return false;
        covered += place->parts[i].size;
    }
    return true;
}

/* clang says that it describes a function's calls only where it optimises, and from DWARF 4 on. */
static bool is_unoptimized_clang(Dwarf_Die *function)
{
    Dwarf_Half version = 0;
    dwarf_cu_info(function->cu, &version, NULL, NULL, NULL, NULL, NULL, NULL);
    return version >= 4 && !die_flag(function, DW_AT_call_all_calls) &&
           !die_flag(function, DW_AT_GNU_all_call_sites);
}

/* Where LLVM sees all calls of a function, it drops a result that they ignore or already know, and
 * leaves no mark of that. gcc renames the function. */
static bool may_have_dropped_result(Dwarf_Die *function, const struct symbol *symbol)
{
    if (symbol && symbol->binding != STB_LOCAL)
        return false;
    if (die_producer_has(function, "GNU "))
        return false;
    return language_of(function) == LANGUAGE_RUST || !is_unoptimized_clang(function);
}

static bool language_follows_c(const struct arch *arch, Dwarf_Die *function,
                               const struct type *type)
{
    switch (language_of(function)) {
    case LANGUAGE_C:
    case LANGUAGE_CXX:
        return true;
    case LANGUAGE_RUST: /* On i386 it keeps floats out of the x87's registers. */
        return type_is_scalar(type) &&
               (type->kind == TYPE_FLOAT ? arch->address_size == 8 && type->size <= 8
                                         : type->size <= 2U * arch->address_size);
    default:
        return type_is_scalar(type) && die_producer_has(function, "GNU Fortran");
    }
}

/* gcc does not record ms_abi, under which anything but a number of one word is returned elsewhere.
 * These three look for its traces. */

static bool is_word(const struct arch *arch, const struct type *type)
{
    return type_is_scalar(type) && type->size <= arch->address_size;
}

/* A number that comes first arrives in one of the first two registers for its kind. */
static bool misplaces_first_argument(const struct arch *arch, struct module *module,
                                     Dwarf_Die *function, uint64_t entry)
{
    const struct argument_registers *registers = &arch->abi->arguments;
    DIE_EACH_CHILD(child, function) {
        if (dwarf_tag(&child) != DW_TAG_formal_parameter)
            continue;
        const struct variable *first = variable_from_die(module, &child);
        struct operation place;
        if (!first->locations || !is_word(arch, first->type) ||
            !expression_only_operation(location_list_at(first->locations, entry, true), &place))
            return false;
        if (place.meaning == DW_OP_fbreg)
            return (int64_t)place.operands[0] >= 0;
        return place.meaning == DW_OP_regx &&
               memchr(registers->integers + 2, (int)place.operands[0],
                      registers->integer_count - 2U);
    }
    return false;
}

/* Only those that would bring its arguments count: unoptimised code reads others as garbage. */
static bool reads_unpassed_register(const struct arch *arch, struct module *module,
                                    Dwarf_Die *function, uint64_t entry)
{
    const struct argument_registers *registers = &arch->abi->arguments;
    size_t passed = 0, reached = 1; /* The address for the result takes a register too. */
    DIE_EACH_CHILD(child, function) {
        const struct type *type = type_of_die(module, &child);
        if (dwarf_tag(&child) == DW_TAG_unspecified_parameters ||
            dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack)
            return false;
        if (dwarf_tag(&child) != DW_TAG_formal_parameter)
            continue;
        reached++;
        if (type->kind != TYPE_FLOAT)
            passed += is_word(arch, type) ? 1 : 2;
    }
    for (size_t i = 0; i < MIN(reached, arch->abi->unrecorded_count); i++) {
        struct use_search search = { arch, .dwarf = arch->abi->unrecorded_integers[i] };
        if (!memchr(registers->integers, (int)search.dwarf,
                    MIN(passed, registers->integer_count)) &&
            is_used_from(&search, module, NULL, entry))
            return true;
    }
    return false;
}

static bool uses_integer_in_place_of(struct frame *caller, const struct return_place *place)
{
    const struct arch *arch = caller->stack->view->arch;
    struct return_shape word = { arch->address_size, .field_count = 1,
                                 .fields = { { ABI_INTEGER, 0, arch->address_size } } };
    unsigned integer = arch->abi->place_return(&word).parts[0].dwarf;
    for (size_t i = 0; i < place->part_count; i++)
        if (place->parts[i].dwarf == integer)
            return false;
    return is_used_after_return(caller, integer);
}

static const char OTHER_CONVENTION[] = "the function does not follow the usual calling convention";

static const char *doubt_about_function(struct module *module, Dwarf_Die *function,
                                        const struct symbol *symbol, const struct type *type)
{
    if (symbol_is_clone(symbol))
        return "the compiler changed this clone's calling convention";
    if (symbol && strstr(symbol->name, ".part."))
        return "this is only a part that the compiler split off the function";
    if (die_number(function, DW_AT_calling_convention, DW_CC_normal) != DW_CC_normal)
        return OTHER_CONVENTION;
    if (type_has_members(type) && die_producer_has(function, "-struct-return"))
        return OTHER_CONVENTION; /* -fpcc-struct-return, -freg-struct-return */
    if (!language_follows_c(module_arch(module), function, type))
        return "the language does not say how such a value is returned";
    return NULL;
}

struct return_doubts return_doubts_of(struct module *module, Dwarf_Die *function,
                                      const struct type *type, const struct return_place *place)
{
    const struct arch *arch = module_arch(module);
    uint64_t entry;
    bool has_entry = die_entry_address(module, function, &entry);
    const struct symbol *symbol = has_entry ? symbol_at(module, entry) : NULL;
    struct return_doubts doubts = {
        doubt_about_function(module, function, symbol, type),
        may_have_dropped_result(function, symbol),
        .may_be_unrecorded = has_entry && arch->abi->unrecorded_count &&
                             place->kind == RETURN_IN_REGISTERS && !is_word(arch, type) &&
                             die_producer_has(function, "GNU "),
    };
    if (!doubts.may_be_unrecorded || doubts.always)
        return doubts;
    if (misplaces_first_argument(arch, module, function, entry))
        doubts.always = OTHER_CONVENTION;
    doubts.reads_unpassed = reads_unpassed_register(arch, module, function, entry);
    return doubts;
}

const char *return_doubt_at(struct frame *caller, const struct return_doubts *doubts,
                            const struct type *type, const struct return_place *place)
{
    if (doubts->always)
        return doubts->always;
    if (doubts->may_be_unrecorded &&
        (doubts->reads_unpassed || uses_integer_in_place_of(caller, place)) &&
        !caller_uses(caller, type, place))
        return OTHER_CONVENTION;
    if (doubts->may_be_dropped && !caller_uses(caller, type, place))
        return "the compiler may have dropped a result that this caller is not seen to use";
    return NULL;
}
