#include "stub/session/kept_arguments.h"

#include <string.h>

#include "dwarf/expr/printed.h"

/* What is kept is a run of these, each followed by `size` bytes: the value's, or else the reason.
 */
struct kept_value {
    const struct variable *variable;
    enum value_state state;
    size_t size;
    unsigned digest; /* Of the elements that it owns, which are not kept. */
};

/* After one of those without a variable come these, up to one whose number has all bits set. */
struct kept_register {
    uint64_t dwarf, value;
};

static void add_value(struct buffer *kept, const struct variable *variable,
                      const struct value *value)
{
    uint8_t bytes[KEPT_ARGUMENT_MAX_SIZE];
    struct kept_value head = { variable, value->state, value->type->size, value_digest(value) };
    const char *reason = value->state == VALUE_OK ? NULL : value->reason;
    if (!reason && head.size > sizeof bytes) {
        head.state = VALUE_ERROR;
        reason = "it is too large to keep until the return";
    } else if (!reason &&
               (value->is_synthetic || value_read(value, 0, bytes, head.size) != head.size)) {
        head.state = VALUE_OPTIMIZED_OUT;
        reason = "not all of it was known when the function was entered";
    }
    if (reason)
        head.size = strlen(reason) + 1;
    buffer_add(kept, &head, sizeof head);
    buffer_add(kept, reason ? (const void *)reason : bytes, head.size);
}

void *arguments_keep(struct evaluator *evaluator, const UT_array *variables, uint64_t registers,
                     struct frame *frame)
{
    struct buffer kept = { 0 };
    ARRAY_EACH(const struct variable *, variable, variables)
        add_value(&kept, *variable, variable_value(evaluator, *variable, frame));
    buffer_add(&kept, &(struct kept_value){ 0 }, sizeof(struct kept_value));
    for (; registers; registers &= registers - 1) {
        unsigned dwarf = (unsigned)__builtin_ctzll(registers);
        const struct value *value = value_of_entry_register(
            evaluator, frame, dwarf, type_builtin(evaluator, BUILTIN_UNSIGNED_LONG));
        if (value_is_number(value) && !value->live)
            buffer_add(&kept, &(struct kept_register){ dwarf, (uint64_t)value_integer(value) },
                       sizeof(struct kept_register));
    }
    buffer_add(&kept, &(struct kept_register){ .dwarf = UINT64_MAX }, sizeof(struct kept_register));
    return buffer_take(&kept);
}

bool arguments_recall_register(const void *kept, unsigned dwarf, uint64_t *value)
{
    const char *at = kept;
    struct kept_value head;
    do {
        memcpy(&head, at, sizeof head);
        at += sizeof head + head.size;
    } while (head.variable);
    struct kept_register found;
    do {
        memcpy(&found, at, sizeof found);
        at += sizeof found;
    } while (found.dwarf != dwarf && found.dwarf != UINT64_MAX);
    *value = found.value;
    return found.dwarf == dwarf;
}

const struct value *arguments_recall(struct evaluator *evaluator, const void *kept,
                                     const struct variable *variable, const char *doubt)
{
    struct kept_value head = { 0 };
    const char *bytes = kept;
    do {
        memcpy(&head, bytes += head.size, sizeof head);
        bytes += sizeof head;
    } while (head.variable && head.variable != variable);

    const struct type *type = variable->type;
    if (doubt || !head.variable) {
        head.state = VALUE_NO_ENTRY_VALUE;
        bytes = doubt ?: "it was not kept at the entry";
    }
    struct value *value =
        value_copy(head.state == VALUE_OK ? value_from_bytes(evaluator, type, bytes)
                                          : value_unknown(evaluator, type, head.state, bytes));
    value->is_outdated = value_digest(value) != head.digest;
    value->name = variable->name;
    value->role = variable->role;
    value->origin = ORIGIN_RECORDED_ENTRY;
    return value;
}
