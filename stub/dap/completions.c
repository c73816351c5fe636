/* The `completions` request, for what is being typed in the console. */
#include <ctype.h>

#include "base/alloc.h"
#include "dwarf/source/die.h"
#include "dwarf/source/units.h"
#include "stub/dap/request.h"
#include "stub/dap/stack.h"
#include "stub/dap/tree.h"

enum {
    MAX_COMPLETIONS = 500,
    MAX_DEPTH = 32,     /* Of namespaces. */
    MAX_CLASSES = 1000, /* A lattice of bases has exponentially many paths. */
};

struct completions {
    const char *typed; /* The start of the name. */
    json_t *kinds;     /* By name. */
    unsigned class_count;
};

/* Names that are the implementation's are offered only to someone who has begun one. */
static void offer(struct completions *completions, const char *name, const char *kind)
{
    const char *typed = completions->typed;
    if (name && strncmp(name, typed, strlen(typed)) == 0 && (*typed || *name != '_') &&
        !strpbrk(name, "<~ .{") && strncmp(name, "operator", strlen("operator")) != 0 &&
        json_object_size(completions->kinds) < MAX_COMPLETIONS &&
        !json_object_get(completions->kinds, name))
        json_object_set_new(completions->kinds, name, json_string(kind));
}

static void offer_members(struct completions *completions, struct evaluator *evaluator,
                          const struct type *type)
{
    if (type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE)
        type = type->target;
    type = type_complete(evaluator, type);
    if (!type_has_members(type) || !type->module || ++completions->class_count > MAX_CLASSES)
        return;
    size_t count;
    const struct member *members = type_members(type, &count);
    for (size_t i = 0; i < count; i++) {
        if (members[i].is_base || !members[i].name)
            offer_members(completions, evaluator, members[i].type);
        else
            offer(completions, members[i].name, "field");
    }
    Dwarf_Die class = type->die;
    DIE_EACH_CHILD(child, &class) {
        const char *name = dwarf_tag(&child) == DW_TAG_subprogram ? dwarf_diename(&child) : NULL;
        if (name && strcmp(name, dwarf_diename(&class) ?: "") != 0)
            offer(completions, name, "method");
    }
}

/* `follows_pointer` is for "->", which a smart pointer has too. */
static void offer_members_of(struct completions *completions, struct editor *editor,
                             uint64_t frame_id, const char *text, bool follows_pointer)
{
    AUTO_BRANCH struct branch branch = { 0 };
    AUTO_FREE char *object = xasprintf(follows_pointer ? "*(%s)" : "%s", text);
    if (!error_discard(branch_open_expression(&branch, editor, frame_id, object)))
        offer_members(completions, &branch.evaluator, branch_child(&branch, 0)->type);
}

/* Those in the namespace that `qualifier` names, such as "a::b::", or else at the top. */
static void offer_globals(struct completions *completions, Dwarf_Die *parent, const char *qualifier,
                          unsigned depth)
{
    DIE_EACH_CHILD(child, parent) {
        int tag = dwarf_tag(&child);
        const char *name = dwarf_diename(&child);
        size_t length = name ? strlen(name) : 0;
        bool leads_on =
            !name || (strncmp(qualifier, name, length) == 0 && qualifier[length] == ':');
        if (tag == DW_TAG_namespace && leads_on && depth < MAX_DEPTH)
            offer_globals(completions, &child, qualifier + length + (name ? 2 : 0), depth + 1);
        if (*qualifier || dwarf_hasattr(&child, DW_AT_specification))
            continue;
        if (tag == DW_TAG_namespace)
            offer(completions, name, "module");
        else if (tag == DW_TAG_variable || tag == DW_TAG_subprogram)
            offer(completions, name, tag == DW_TAG_variable ? "variable" : "function");
    }
}

static void offer_names(struct completions *completions, struct editor *editor, uint64_t frame_id,
                        const char *qualifier)
{
    struct frame *frame;
    if (error_discard(stack_find_frame(editor, frame_id, &frame)))
        return;
    AUTO_ARRAY UT_array variables = ARRAY_OF(const struct variable *);
    if (!*qualifier)
        frame_variables(frame, &variables);
    ARRAY_EACH(const struct variable *, variable, &variables) {
        offer(completions, (*variable)->name, "variable");
        if (strcmp((*variable)->name ?: "", "this") == 0)
            offer_members_of(completions, editor, frame_id, "this", true);
    }
    Dwarf_Die unit;
    if (frame->module && unit_at(frame->module, frame->lookup_pc, &unit))
        offer_globals(completions, &unit, qualifier + strspn(qualifier, ":"), 0);
}

static bool is_name_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || (uint8_t)byte >= 0x80;
}

/* Where the operand that ends at `end` begins, with its members, indexes and brackets. */
static size_t operand_start(const char *text, size_t end)
{
    for (size_t depth = 0; end > 0; end--) {
        char byte = text[end - 1];
        if (byte == ')' || byte == ']')
            depth++;
        else if (depth > 0)
            depth -= byte == '(' || byte == '[';
        else if (byte == '>' && end > 1 && text[end - 2] == '-')
            end--;
        else if (!is_name_byte(byte) && !strchr(".:$", byte))
            break;
    }
    return end;
}

static void offer_all(struct completions *completions, struct editor *editor, uint64_t frame_id,
                      const char *text)
{
    size_t start = strlen(text);
    while (start > 0 && is_name_byte(text[start - 1]))
        start--;
    completions->typed = text + start;
    bool has_arrow = start >= 2 && strncmp(text + start - 2, "->", 2) == 0;
    size_t sign = has_arrow ? 2 : start > 0 && text[start - 1] == '.';
    size_t first = operand_start(text, start - sign);
    AUTO_FREE char *before = xstrndup(text + first, start - sign - first);
    if (sign)
        offer_members_of(completions, editor, frame_id, before, has_arrow);
    else if (!*before || (strlen(before) >= 2 && strcmp(before + strlen(before) - 2, "::") == 0))
        offer_names(completions, editor, frame_id, before);
}

/* The protocol counts UTF-16 code units. */
static size_t size_of_units(const char *text, uint64_t units)
{
    size_t size = 0;
    for (; text[size]; size++) {
        uint8_t byte = (uint8_t)text[size];
        uint64_t width = byte >= 0xf0 ? 2 : (byte & 0xc0) != 0x80;
        if (width > units)
            break;
        units -= width;
    }
    return size;
}

static struct error *complete(struct editor *editor, json_t *arguments, json_t *body)
{
    const char *text = "", *name;
    uint64_t column = 0, line = 0, frame_id = 0;
    TRY(DAP_READ(arguments, REQUIRED("text", &text), REQUIRED("column", &column),
                 OPTIONAL("line", &line), OPTIONAL("frameId", &frame_id)));
    for (line += editor->line_shift; line > 1 && strchr(text, '\n'); line--)
        text = strchr(text, '\n') + 1;
    AUTO_FREE char *typed = xstrndup(text, size_of_units(text, column + editor->column_shift - 1));
    json_auto_t *kinds = json_object();
    if (editor->state != STATE_RUNNING)
        offer_all(&(struct completions){ .kinds = kinds }, editor, frame_id, typed);

    json_t *targets = json_array(), *kind;
    json_object_foreach(kinds, name, kind)
        json_array_append_new(targets, json_pack("{s:s, s:O}", "label", name, "type", kind));
    json_object_set_new(body, "targets", targets);
    return NULL;
}

const struct request_row completion_requests[] = {
    { "completions",
      REQUEST_NEEDS_PROGRAM | REQUEST_ONLY_LOOKS,
      complete,
      { "supportsCompletionsRequest" } },
    { 0 },
};
