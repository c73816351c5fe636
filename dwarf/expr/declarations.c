/* From the DIE that declares a name to the node that stands for it. */
#include "base/alloc.h"
#include "dwarf/expr/lookup.h"
#include "dwarf/source/units.h"

void bind_variable(const struct variable *variable, enum node_kind kind, struct node *node)
{
    Dwarf_Die die = variable->die;
    node->kind = kind;
    node->variable = variable;
    node->type =
        kind == NODE_LOCAL || die_has_known_type(variable->module, &die) ? variable->type : NULL;
}

bool bind_enumerator(const struct type *enumeration, const char *name, struct node *node)
{
    size_t count;
    const struct enumerator *enumerators = type_enumerators(enumeration, &count);
    for (size_t i = 0; i < count; i++) {
        if (!strcmp(enumerators[i].name, name)) {
            node->kind = NODE_INTEGER;
            node->type = enumeration;
            node->number = enumerators[i].number;
            return true;
        }
    }
    return false;
}

const char *full_name(struct evaluator *arena, struct module *module, Dwarf_Die *die)
{
    Dwarf_Die named = *die;
    for (int depth = 0; dwarf_tag(&named) == DW_TAG_namespace && !dwarf_diename(&named); depth++)
        if (depth == DIE_MAX_DEPTH || !die_declaring_scope(module, &named, &named))
            return "";
    die_follow(&named, DW_AT_signature, &named);
    AUTO_FREE char *scope = names_scope_of(module, &named);
    AUTO_FREE char *name =
        xasprintf("%s%s%s", scope, *scope ? "::" : "", dwarf_diename(&named) ?: "");
    AUTO_FREE char *squeezed = name_squeezed(name);
    return evaluator_printf(arena, "%s", squeezed);
}

static bool is_wanted(const struct lookup *lookup, int tag)
{
    switch (tag) {
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        return lookup->wanted != WANT_ANY || lookup->language != LANGUAGE_C;
    case DW_TAG_namespace:
    case DW_TAG_module:
        return lookup->wanted == WANT_SCOPE;
    case DW_TAG_typedef:
    case DW_TAG_template_type_parameter:
        return lookup->wanted != WANT_TAG;
    case DW_TAG_variable:
    case DW_TAG_constant:
    case DW_TAG_formal_parameter:
    case DW_TAG_member:
    case DW_TAG_enumerator:
    case DW_TAG_subprogram:
    case DW_TAG_template_value_parameter:
    case DW_TAG_GNU_template_parameter_pack:
        return lookup->wanted == WANT_ANY;
    default:
        return false;
    }
}

static bool has_name(const char *declared, const char *name)
{
    return declared && *declared == *name &&
           name_entry_is(&(struct name_entry){ .name = declared }, name);
}

static bool has_enumerator(Dwarf_Die enumeration, const char *name)
{
    die_follow(&enumeration, DW_AT_signature, &enumeration);
    if (dwarf_tag(&enumeration) != DW_TAG_enumeration_type ||
        dwarf_hasattr(&enumeration, DW_AT_enum_class))
        return false;
    DIE_EACH_CHILD(child, &enumeration)
        if (has_name(dwarf_diename(&child), name))
            return true;
    return false;
}

bool declares(const struct lookup *lookup, Dwarf_Die *child)
{
    Dwarf_Die meant = *child;
    const char *name = dwarf_tag(child) == DW_TAG_imported_declaration
                           ? die_imported_name(child, &meant)
                           : dwarf_diename(child);
    return (has_name(name, lookup->name) && is_wanted(lookup, dwarf_tag(&meant))) ||
           (lookup->wanted == WANT_ANY && has_enumerator(*child, lookup->name));
}

bool is_declared_later(const struct lookup *lookup, Dwarf_Die *die)
{
    /* For a `using` in a function, gcc gives the line where the function ends, and for a capture
     * that of its first use. */
    if (dwarf_tag(die) == DW_TAG_formal_parameter || die_flag(die, DW_AT_artificial) ||
        !language_is_like_c(lookup->language) ||
        (dwarf_hasattr(die, DW_AT_import) && die_producer_has(die, "GNU ")))
        return false;
    const struct expr_scope *scope = lookup->scope;
    return scope->scope_count &&
           die_is_declared_after(scope->module, die, own_function(lookup), &scope->position);
}

static struct error *bind_object(const struct lookup *lookup, struct module *module, Dwarf_Die *die,
                                 struct node *node)
{
    Dwarf_Attribute attribute;
    uint64_t address;
    if (dwarf_tag(die) == DW_TAG_subprogram && die_entry_address(module, die, &address)) {
        node->kind = NODE_OBJECT;
        node->type = type_from_die(module, die);
        node->number = address;
        return NULL;
    }
    if (!die_location_attribute(die, &attribute))
        TRY(lookup_definition(lookup, module, die, node));
    if (is_bound(node))
        return NULL;
    if (dwarf_tag(die) == DW_TAG_subprogram)
        return error_new(ERROR_NOT_FOUND, "'%s' is a function that has no code of its own",
                         lookup->name);
    bind_variable(variable_from_die(module, die), NODE_VARIABLE, node);
    return NULL;
}

struct error *bind_declaration(const struct lookup *lookup, struct module *module, Dwarf_Die *die,
                               struct node *node)
{
    Dwarf_Die meant = *die;
    if (dwarf_tag(die) == DW_TAG_imported_declaration)
        die_imported_name(die, &meant);
    switch (dwarf_tag(&meant)) {
    case DW_TAG_variable:
    case DW_TAG_constant:
    case DW_TAG_member:
    case DW_TAG_subprogram:
        return bind_object(lookup, module, &meant, node);
    case DW_TAG_template_value_parameter:
        bind_variable(variable_from_die(module, &meant), NODE_VARIABLE, node);
        return NULL;
    case DW_TAG_GNU_template_parameter_pack:
        return error_new(ERROR_NOT_FOUND, "'%s' is a pack of template parameters, not one value",
                         lookup->name);
    case DW_TAG_enumerator: /* By a using-declaration. */
        die_declaring_scope(module, &meant, &meant);
        break;
    case DW_TAG_namespace:
    case DW_TAG_module:
        node->kind = NODE_NAMESPACE;
        node->name = full_name(lookup->arena, module, &meant);
        return NULL;
    default:
        break;
    }
    const struct type *type = dwarf_tag(&meant) == DW_TAG_template_type_parameter
                                  ? type_of_die(module, &meant)
                                  : type_from_die(module, &meant);
    if (lookup->wanted != WANT_ANY || !bind_enumerator(type, lookup->name, node))
        *node = (struct node){ NODE_TYPE, node->token, .type = type, .name = node->name };
    return NULL;
}
