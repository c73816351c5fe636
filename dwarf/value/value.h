/* Values: objects of the program, and results computed from them.
 *
 * Not knowing a value is an ordinary result, so these functions return a value whose state says
 * what is missing, never NULL or an error, unless they say otherwise. A misuse that a user can
 * cause, such as indexing a float, gives VALUE_ERROR with a reason fit to show. A value lasts until
 * its evaluator is cleared, and must not outlive the stack whose frame it came from. */
#pragma once

#include "base/error.h"
#include "dwarf/machine/location.h"
#include "dwarf/unwind/frame.h"
#include "dwarf/value/type.h"

enum {
    SCALAR_MAX_SIZE = 16
};

enum value_role {
    ROLE_NONE,
    ROLE_ARGUMENT,
    ROLE_LOCAL,
};

struct value {
    struct evaluator *evaluator;
    const char *name; /* A variable's or member's, or "[3]"; may be NULL. */
    enum value_role role;
    bool is_base;      /* It is a base class of the value that it is a part of. */
    bool wants_hex;    /* The user has asked to see its integers so. */
    bool wants_raw;    /* And to see it without printers. */
    bool wants_static; /* And as its static type. */
    const char *view;  /* Which of its printer's views to show; NULL for the usual one. */
    const struct clause *synthetic; /* If set, it is only a heading that a printer has made up. */
    const struct type *type;

    /* A scalar is VALUE_OK if all of it is known; anything else, if some of it may be. The address
     * and members of an unreadable object can still be taken. */
    enum value_state state;
    const char *reason; /* In words, unless the state is VALUE_OK. */
    enum value_origin origin;
    bool live;        /* It rests on memory that was read while the program ran. */
    bool undeclared;  /* It rests on a local whose declaration has not been reached. */
    bool is_outdated; /* It is an old copy, and the strings or vectors in it have since changed. */

    bool is_synthetic;              /* An implicit pointer: it has a target, but no number. */
    uint8_t bytes[SCALAR_MAX_SIZE]; /* Of any other scalar that is VALUE_OK. */

    /* The value starts `bit_offset` bits into `location`. */
    struct location location;
    uint64_t bit_offset;
    uint64_t bit_size; /* 0 unless it is a bit field. */

    /* Where implicit pointers and array bounds are evaluated. Either may be NULL. */
    struct frame *frame;
    struct module *module;
};

/* Making values. */

const struct value *value_at(struct evaluator *evaluator, const struct type *type,
                             uint64_t address);

/* From type->size bytes, which are copied. */
const struct value *value_from_bytes(struct evaluator *evaluator, const struct type *type,
                                     const void *bytes);

/* Each converts the number to any scalar type as C would. */
const struct value *value_from_integer(struct evaluator *evaluator, const struct type *type,
                                       int128_t number);
const struct value *value_from_float(struct evaluator *evaluator, const struct type *type,
                                     wide_float number);

/* The reason is not copied: see evaluator_printf. */
const struct value *value_unknown(struct evaluator *evaluator, const struct type *type,
                                  enum value_state state, const char *reason);

/* For a result of this type that needed `operand` to be a number, which it is not. */
const struct value *value_unknown_like(const struct value *operand, const struct type *type);
/* A DWARF register of `frame`, seen as `type`. */
const struct value *value_of_register(struct evaluator *evaluator, struct frame *frame,
                                      unsigned dwarf, const struct type *type);

/* The same for a general register as it was on entry to the frame's function. `frame` may be NULL.
 */
const struct value *value_of_entry_register(struct evaluator *evaluator, struct frame *frame,
                                            unsigned dwarf, const struct type *type);

/* What `function`, a DW_TAG_subprogram, has just returned; `frame` is its caller's, as the
 * innermost frame. Unknown unless the function is sure to have followed the ABI. `function` may be
 * NULL, for one without debug information. */
const struct value *value_returned(struct evaluator *evaluator, struct frame *frame,
                                   struct module *module, Dwarf_Die *function);

/* Both, as one value of type_pair_of. Each must be in memory. */
const struct value *value_pair(const struct type *type, const struct value *first,
                               const struct value *second);

/* A copy whose name, role, origin and liveness the caller may change. */
struct value *value_copy(const struct value *value);

/* The same bits, seen as another type. */
const struct value *value_reinterpret(const struct value *value, const struct type *type);

/* Reading. */

/* Whether the value is a known scalar, so that the next two functions may be called. */
static inline bool value_is_number(const struct value *value)
{
    return value->state == VALUE_OK && type_is_scalar(value->type) && !value->is_synthetic;
}

/* Extended by the type's signedness; cast it to uint128_t for an unsigned __int128. A float is
 * truncated, and saturates. */
int128_t value_integer(const struct value *value);
wide_float value_float(const struct value *value);

/* Copies up to `size` bytes from `offset` on, and returns how many leading ones are known. */
size_t value_read(const struct value *value, uint64_t offset, void *bytes, size_t size);

/* Whether value_string applies: a pointer to, or an array of, characters. */
bool value_is_string(const struct value *value);

enum string_end {
    STRING_COMPLETE, /* At a NUL, or at the end of the array. */
    STRING_TOO_LONG,
    STRING_UNKNOWN, /* The next byte is unreadable or optimised out. */
};

/* Appends at most `limit` characters of the string, without its NUL. Wide ones become UTF-8. */
enum string_end value_string(const struct value *value, size_t limit, struct buffer *out);

/* The same for all of an array, NULs too. */
enum string_end value_characters(const struct value *array, size_t limit, struct buffer *out);

/* False unless the value is one run of whole bytes in memory. */
bool value_address(const struct value *value, uint64_t *address);

/* Where to write to change a value: `bit_size` bits, `bit_offset` bits into the place. */
struct value_place {
    enum register_home home; /* HOME_REGISTER or HOME_MEMORY */
    unsigned dwarf_register; /* Of the frame's thread. */
    uint64_t address;
    uint64_t bit_offset, bit_size;
};

/* ERROR_UNSUPPORTED, with the reason, for a value that has no single place. */
MUST_USE struct error *value_place(const struct value *value, struct value_place *place);

/* From one value to another. An unknown operand gives a result of the right type that is unknown
 * for the same reason. */

/* The parts that are shown for a value: members and base classes, elements, a complex number's
 * halves, or the variant that a Rust enum holds. */
uint64_t value_part_count(const struct value *value);
const struct value *value_part(const struct value *value, uint64_t index);

/* One of the members that type_members lists for the value's complete type. */
const struct value *value_select(const struct value *value, const struct member *member);

/* The first of that name, in base classes and anonymous members too. NULL if there is none. */
const struct value *value_member(const struct value *value, const char *name);

/* `value[index]`, of an array or a pointer, counted from 0. Only an array outside memory has its
 * bounds checked. */
const struct value *value_element(const struct value *value, int64_t index);

/* What a pointer, implicit or not, or a reference refers to; an array's first element. */
const struct value *value_dereference(const struct value *value);

/* What a reference refers to; any other value itself. */
static inline const struct value *value_referent(const struct value *value)
{
    return value->type->kind == TYPE_REFERENCE ? value_dereference(value) : value;
}
/* As value_dereference for a pointer or reference, but by type_complete_cheaply. */
const struct value *value_peek(const struct value *pointer);

/* An implicit pointer moved by `count` elements, for pointer arithmetic. */
const struct value *value_synthetic_add(const struct value *pointer, int64_t count);

/* For an object outside memory, VALUE_ERROR that says where it is instead. */
const struct value *value_address_of(const struct value *value);
