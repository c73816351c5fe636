/* WHERE: a place in the code as a user names it, and the addresses that it stands for. */
#pragma once

#include "dwarf/source/folded.h"

struct frame;
struct symbol;

enum where_kind {
    WHERE_FUNCTION, /* FUNCTION, or FILE:FUNCTION */
    WHERE_OFFSET,   /* FUNCTION+OFFSET */
    WHERE_RETURN,   /* FUNCTION%return, whose places are those of FUNCTION */
    WHERE_LINE,     /* FILE:LINE */
    WHERE_ADDRESS,  /* *ADDRESS */
    WHERE_MARKER,   /* usdt:PROVIDER:NAME, in `file` and `function` */
    WHERE_MEMORY,   /* An expression, in `text`, to be watched. Its one place is the executable. */
};

/* It owns its strings. A front end that has the parts already may fill it in itself. */
struct where {
    enum where_kind kind;
    char *text;      /* For messages. */
    char *function;  /* `f` also means `ns::f` and `f<int>`. It may have * and ?. */
    char *file;      /* A whole path or its last components; NULL for any. */
    uint64_t number; /* The offset, line or address. */

    /* Go past an unoptimised function's prologue even if it has no arguments, as a debugger that
     * shows locals would. */
    bool skip_prologue;

    bool follows_links; /* `file` also means any path that leads to the same file here. */
    bool is_runtime;    /* `function` is looked for by where_runtime_function alone. */
};

/* Free `where` even after an error, which is ERROR_INVALID. */
MUST_USE struct error *where_parse(const char *text, struct where *where);

/* Whether it names functions or markers by a pattern. */
bool where_has_pattern(const struct where *where);

/* Both accept a zeroed one. */
struct where where_copy(const struct where *where);
void where_free(struct where *where);

#define AUTO_WHERE CLEANUP(where_free)

/* What it points to lives as long as its module. */
struct where_place {
    struct module *module;
    uint64_t address;
    uint64_t entry; /* Of the machine function that holds it; 0 if unknown. */
    struct source_position position;

    /* As in struct frame, for the function that was meant. At the very start of an inlined copy,
     * the stack may not show that function yet. */
    const Dwarf_Die *scopes;
    size_t scope_count;

    const struct twin *twin; /* In folded code, the one function that was meant; else NULL. */
    unsigned statement;      /* As in struct frame. */
    const char *marker_name,
        *marker_arguments; /* As in struct marker, for a WHERE_MARKER; else NULL. */
    uint64_t semaphore;
    bool is_inlined;
    bool is_thumb;
    bool may_be_thumb; /* No symbol tells, and the wrong trap would run as other instructions. */
    bool is_reached;   /* The program itself says that it will run what is here. */
};

/* The place at `address`, in the innermost function there. */
struct where_place where_place_at(struct module *module, uint64_t address);

/* A place without scopes, at an address that the program holds as a pointer to code. */
struct where_place where_place_reached(struct modules *modules, uint64_t address, bool is_thumb);

/* The same for where a frame will go on. */
struct where_place where_place_of_frame(const struct frame *frame);

/* Every trap that dwstub itself chooses to place is admitted here first, and `trap` is the one to
 * use. The error gives the cause and a remedy unless all of this is proved:
 *
 *   - The place is in a live function of its module.
 *   - Decoding that function shows that an instruction begins there.
 *   - The program's memory has the file's bytes there.
 *   - It is no part of a restartable sequence that the file declares.
 *
 * For a place that is reached, the first two need only not be disproved, so that steps and returns
 * work in code that has neither symbols nor unwind entries. */
MUST_USE struct error *where_admit(struct modules *modules, const struct where_place *place,
                                   const struct trap **trap);

/* The trap that fits the place's code, for a place that a client answers for. */
MUST_USE struct error *where_place_trap(const struct where_place *place, const struct arch *arch,
                                        const struct trap **trap);

/* Appends the places in one module to `places` (struct where_place). Finding none is no error.
 * `places` may hold other modules' places for this WHERE: only the nearest line's are kept. */
MUST_USE struct error *where_resolve_in(const struct where *where, struct modules *modules,
                                        struct module *module, UT_array *places);

/* The same for every module. With no place at all, the error is where_not_found's. */
MUST_USE struct error *where_resolve(const struct where *where, struct modules *modules,
                                     UT_array *places);

/* An ERROR_NOT_FOUND that says what is missing, and suggests near names. */
MUST_USE struct error *where_not_found(const struct where *where, struct modules *modules);

/* For a WHERE_LINE: appends the lines (unsigned) from its own to `last` that have code in the
 * module, in any order and with repeats. */
void where_list_lines(const struct where *where, struct module *module, uint64_t last,
                      UT_array *lines);

/* A function of the C++ or Rust runtime, by the symbol that its source gives it; or NULL. Of the
 * libraries, only one that has it is opened. */
const struct symbol *where_runtime_function(struct modules *modules, struct module *module,
                                            const char *name);
