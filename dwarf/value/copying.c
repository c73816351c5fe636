#include "dwarf/value/copying.h"

#include "dwarf/source/die.h"

enum {
    MAX_CLASSES = 1000 /* Of those that one is made of. */
};

enum special_member {
    COPY_CONSTRUCTOR,
    MOVE_CONSTRUCTOR,
    COPY_ASSIGNMENT,
    MOVE_ASSIGNMENT,
    DESTRUCTOR,
    SPECIAL_MEMBER_COUNT,
    NOT_SPECIAL = SPECIAL_MEMBER_COUNT,
};

/* Of several overloads, the later in this list counts. */
enum declaration {
    UNDECLARED,
    DELETED,
    DEFAULTED,
    USER_PROVIDED,
};

struct declarations {
    enum declaration of[SPECIAL_MEMBER_COUNT];
    bool is_virtual;
    bool
        has_rivals; /* Both a defaulted and a provided one, of which constraints may pick either. */
};

/* From what it can be constructed. */
struct abilities {
    bool copies, moves;
};

/* `to_lvalue`, or the next after it for an rvalue, if the first argument refers to the class. */
static enum special_member kind_by_argument(Dwarf_Die *class, Dwarf_Die *method,
                                            enum special_member to_lvalue)
{
    DIE_EACH_CHILD(parameter, method) {
        Dwarf_Die type;
        if (dwarf_tag(&parameter) != DW_TAG_formal_parameter ||
            die_flag(&parameter, DW_AT_artificial))
            continue;
        if (!die_follow(&parameter, DW_AT_type, &type) || dwarf_peel_type(&type, &type) != 0)
            break;
        int tag = dwarf_tag(&type);
        if (type.addr == class->addr)
            return to_lvalue;
        if ((tag != DW_TAG_reference_type && tag != DW_TAG_rvalue_reference_type) ||
            !die_follow(&type, DW_AT_type, &type) || dwarf_peel_type(&type, &type) != 0 ||
            type.addr != class->addr)
            break;
        return to_lvalue + (tag == DW_TAG_rvalue_reference_type);
    }
    return NOT_SPECIAL;
}

static enum special_member kind_of(Dwarf_Die *class, Dwarf_Die *method)
{
    const char *name = dwarf_diename(method), *class_name = dwarf_diename(class);
    if (!name || dwarf_tag(method) != DW_TAG_subprogram || die_flag(method, DW_AT_artificial))
        return NOT_SPECIAL;
    if (name[0] == '~')
        return DESTRUCTOR;
    if (strcmp(name, "operator=") == 0)
        return kind_by_argument(class, method, COPY_ASSIGNMENT);
    size_t length = class_name ? strcspn(class_name, "<") : 0;
    return length && strncmp(name, class_name, length) == 0 && !name[length]
               ? kind_by_argument(class, method, COPY_CONSTRUCTOR)
               : NOT_SPECIAL;
}

static enum declaration declaration_of(Dwarf_Die *method)
{
    if (dwarf_hasattr(method, DW_AT_deleted))
        return DELETED;
    return die_number(method, DW_AT_defaulted, 0) == DW_DEFAULTED_in_class ? DEFAULTED
                                                                           : USER_PROVIDED;
}

static struct declarations declarations_in(Dwarf_Die class)
{
    struct declarations all = { .is_virtual = dwarf_hasattr(&class, DW_AT_containing_type) };
    DIE_EACH_CHILD(child, &class) {
        enum special_member kind = kind_of(&class, &child);
        all.is_virtual |= die_number(&child, DW_AT_virtuality, 0) != 0;
        if (kind == NOT_SPECIAL)
            continue;
        enum declaration one = declaration_of(&child), other = all.of[kind];
        all.has_rivals |= kind != COPY_ASSIGNMENT && kind != MOVE_ASSIGNMENT &&
                          MIN(one, other) == DEFAULTED && MAX(one, other) == USER_PROVIDED;
        all.of[kind] = MAX(one, other);
    }
    return all;
}

static struct abilities abilities_of(struct evaluator *evaluator, const struct type *type,
                                     unsigned *budget);

static struct abilities abilities_of_members(struct evaluator *evaluator, const struct type *type,
                                             unsigned *budget)
{
    struct abilities all = { true, true };
    size_t count;
    const struct member *members = type_members(type, &count);
    for (size_t i = 0; i < count; i++) {
        struct abilities one = abilities_of(evaluator, members[i].type, budget);
        all = (struct abilities){ all.copies && one.copies, all.moves && one.moves };
    }
    return all;
}

/* Where there is no move constructor, or a defaulted one cannot work, a move makes a copy. */
static struct abilities abilities_by(const struct declarations *own, struct abilities members)
{
    enum declaration copy = own->of[COPY_CONSTRUCTOR], move = own->of[MOVE_CONSTRUCTOR];
    if (!copy)
        copy = move || own->of[MOVE_ASSIGNMENT] ? DELETED : DEFAULTED;
    if (!move && !own->of[COPY_CONSTRUCTOR] && !own->of[COPY_ASSIGNMENT] &&
        !own->of[MOVE_ASSIGNMENT] && !own->of[DESTRUCTOR])
        move = DEFAULTED;
    bool copies = copy != DELETED && members.copies;
    return (struct abilities){ copies, move != DELETED && (copies || (move && members.moves)) };
}

static bool has_any(struct abilities can)
{
    return can.copies || can.moves;
}

static struct abilities abilities_of(struct evaluator *evaluator, const struct type *type,
                                     unsigned *budget)
{
    type = type_complete(evaluator, type);
    if (!*budget || !type->module)
        return (struct abilities){ true, true };
    --*budget;
    Dwarf_Die die = type->die;
    if (type->kind == TYPE_ARRAY)
        return abilities_of(evaluator, type->target, budget);
    if (!type_has_members(type))
        return (struct abilities){ dwarf_peel_type(&die, &die) != 0 ||
                                       dwarf_tag(&die) != DW_TAG_rvalue_reference_type,
                                   true };
    struct declarations own = declarations_in(die);
    return abilities_by(&own, abilities_of_members(evaluator, type, budget));
}

/* Strict DWARF before version 5 cannot say that a member is defaulted. */
static bool hides_defaults(Dwarf_Die *class)
{
    Dwarf_Half version = 0;
    dwarf_cu_info(class->cu, &version, NULL, NULL, NULL, NULL, NULL, NULL);
    return version < 5 && die_producer_has(class, "-gstrict-dwarf");
}

/* Only clang says so outright. */
enum class_passing class_passing_of(struct evaluator *evaluator, const struct type *type)
{
    Dwarf_Die die = type->die;
    if (type_is_member_pointer(type))
        return PASSED_AS_IN_C;
    uint64_t convention = die_number(&die, DW_AT_calling_convention, 0);
    if (convention != 0)
        return convention == DW_CC_pass_by_reference ? PASSED_IN_MEMORY : PASSED_AS_IN_C;
    struct declarations own = declarations_in(die);
    if (own.is_virtual)
        return PASSED_IN_MEMORY;
    if (own.of[COPY_CONSTRUCTOR] == USER_PROVIDED || own.of[MOVE_CONSTRUCTOR] == USER_PROVIDED ||
        own.of[DESTRUCTOR] == USER_PROVIDED)
        return own.has_rivals || hides_defaults(&die) ? PASSING_UNKNOWN : PASSED_IN_MEMORY;
    if (!has_any(abilities_by(&own, (struct abilities){ true, true })))
        return PASSED_IN_MEMORY;
    return has_any(abilities_of(evaluator, type, &(unsigned){ MAX_CLASSES })) ? PASSED_AS_IN_C
                                                                              : PASSING_UNKNOWN;
}
