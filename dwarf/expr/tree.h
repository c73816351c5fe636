/* A compiled expression: a tree whose names are bound and whose types are known. */
#pragma once

#include "dwarf/expr/expr.h"
#include "dwarf/expr/lexer.h"

enum node_kind {
    /* Only while a name is looked up. */
    NODE_UNBOUND,
    NODE_NAMESPACE, /* `name` */

    /* Leaves. */
    NODE_LITERAL,      /* `token` */
    NODE_INTEGER,      /* `number` */
    NODE_VARIABLE,     /* `variable`, which needs no frame */
    NODE_LOCAL,        /* `variable` */
    NODE_ENTRY_VALUE,  /* `variable` */
    NODE_OBJECT,       /* At the address `number`. Without debug information it has no type. */
    NODE_THREAD_LOCAL, /* The same, `number` bytes into `module`'s thread-local block. */
    NODE_REGISTER,     /* `reg` */
    NODE_RETURN_VALUE,
    NODE_ELAPSED_TIME,
    NODE_ENTRY_REGISTER, /* `reg` */
    NODE_THREAD_ID,
    NODE_BOUND, /* The scope's `bound`. */
    NODE_SLOT,  /* In a printer's expression, the value in slot `number`. */
    NODE_TYPE,  /* A type's name, which only sizeof accepts. */

    /* One operand. */
    NODE_PLUS,
    NODE_NEGATE,
    NODE_COMPLEMENT,
    NODE_NOT,
    NODE_DEREFERENCE,
    NODE_ADDRESS,
    NODE_SIZEOF,
    NODE_CAST,    /* To `type`; a pointer moves by `number` bytes between base and derived class. */
    NODE_MEMBER,  /* `name`; once checked, `member`, which may be a base class. */
    NODE_BASE,    /* The base class `name`, until it is checked. */
    NODE_VARIANT, /* The variant `name`, which a Rust enum may not hold. */
    NODE_CONTENTS,  /* What a smart pointer, an optional or the like holds. */
    NODE_LENGTH,    /* v.size(); of a Fortran array, all dimensions together. */
    NODE_HAS_VALUE, /* Of an optional. */
    NODE_ITEM,      /* The child `name` that a printer gives. */
    NODE_HOLDS,     /* Whether its operand, a NODE_VARIANT, is the one that is held. */
    NODE_INNER,     /* $_inner, until it is checked. */
    NODE_UNSIZED,   /* The object behind a pointer to a `dyn Trait`. */
    NODE_STRLEN,

    /* Two operands, or three. */
    NODE_MULTIPLY,
    NODE_DIVIDE,
    NODE_REMAINDER,
    NODE_ADD,
    NODE_SUBTRACT,
    NODE_SHIFT_LEFT,
    NODE_SHIFT_RIGHT,
    NODE_BIT_AND,
    NODE_BIT_XOR,
    NODE_BIT_OR,
    NODE_LESS,
    NODE_LESS_EQUAL,
    NODE_GREATER,
    NODE_GREATER_EQUAL,
    NODE_EQUAL,
    NODE_NOT_EQUAL,
    NODE_AND,
    NODE_OR,
    NODE_INDEX,
    NODE_REPEAT,
    NODE_STREQ,
    NODE_CONDITIONAL,

    /* A container, and a position or a key. Without the second, `number` is the position. */
    NODE_ELEMENT,
    NODE_LOOKUP,
    NODE_COUNT,

    NODE_CALL,  /* The method `name` of an object, with any NODE_ARGUMENT, until it is checked. */
    NODE_APPLY, /* The same once it is: `body`, with those operands in its slots. */
    NODE_ARGUMENT, /* One, and the NODE_ARGUMENT that follows it. */
    NODE_PART,     /* $_part and $_base, until they are checked. */
    NODE_AFTER,
    NODE_PAIR,

    NODE_KIND_COUNT,
};

struct node {
    enum node_kind kind;
    struct token token; /* The operator, name or literal. */
    struct node *operands[3];
    unsigned height;
    bool is_grouped;         /* It stands in parentheses. */
    bool has_arrow;          /* A member or base that follows "->". */
    bool is_plain;           /* A cast that does not move a pointer, as reinterpret_cast. */
    bool is_untyped;         /* It is made of numbers without a suffix. */
    bool holds_nuls;         /* A string literal that does not end at its first NUL, as Rust's. */
    bool has_own_comparison; /* Of a search: the program may take different keys as equal. */
    bool is_strict;          /* Overflow is an error, and so is an index past the end. */
    bool pads_with_blanks;   /* Of a NODE_STREQ: the shorter string, as in Fortran. */

    const struct type *type;
    const struct type *operand_type; /* What an arithmetic operator converts its operands to. */
    uint64_t bit_size;               /* Of a bit field. */

    const struct value *constant; /* Of a NODE_LITERAL or NODE_INTEGER. */
    int128_t number;
    const char *name;
    const struct variable *variable;
    const struct member *member;
    const struct node *body;
    const struct reg *reg; /* What `name` means in `layout`. */
    const struct reg_layout *layout;
    struct module *module;
};

struct expr {
    struct evaluator arena; /* Holds the text, the nodes and the types made for them. */
    const char *text;
    struct node *root;
    enum language language; /* Whose operators it has. */
    bool is_condition;
    bool wants_hex;  /* It began with gdb's "/x". */
    bool wants_raw;  /* Or "/r". */
    UT_array locals; /* struct expr_local */
    uint64_t entry_registers;
    unsigned inner_depth, inner_count; /* Of the intrinsics that have been compiled into it. */
};

enum language expr_scope_language(const struct expr_scope *scope);

/* The passes, in order. */

/* Sets expr->root, with the types of its leaves and casts. */
MUST_USE struct error *expr_parse(struct expr *expr, const struct expr_scope *scope);

/* Gives every other node its type, or says which operand is wrong. */
MUST_USE struct error *expr_check(struct expr *expr);

/* The same for a part whose type the parser needs at once. */
MUST_USE struct error *expr_check_part(struct expr *expr, struct node *node);

/* An expression without a text, to hold others. */
struct expr *expr_new(struct view *view, struct modules *modules);

/* Compiles one of a printer's expressions, in the memory of `holder`. */
MUST_USE struct error *expr_compile_within(struct expr *holder, const char *text,
                                           const struct expr_subject *subject, struct node **root);

const struct value *expr_evaluate_node(const struct expr_context *context, const struct node *node);

/* What an operand of this type acts as: a reference as its target, an array or a function as a
 * pointer. */
const struct type *expr_decayed(struct evaluator *arena, const struct type *type);
