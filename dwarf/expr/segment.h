/* The children that one element of an <Expand> gives. For the files behind printed.h. */
#pragma once

#include "dwarf/expr/printer.h"
#include "dwarf/value/footprint.h"

enum {
    PRINTERS_MAX_DEPTH = 32, /* At work inside each other. */
    TREE_MAX_DEPTH_WALKED = 256,
};

/* What a clause's expressions are evaluated with. */
struct setting {
    struct evaluator *evaluator;
    const struct value *slots[SLOT_COUNT];
    const char *view; /* May be NULL. */
};

/* A place in a list or tree. It points to nothing of an evaluator's, and so can be kept. */
struct walk {
    uint64_t passed; /* The element at hand is the last of these. */
    union {
        struct {
            uint64_t head, node, hare;
        } list;
        struct {
            uint64_t path[TREE_MAX_DEPTH_WALKED];
            bool went_right[TREE_MAX_DEPTH_WALKED];
            unsigned depth;
        } tree;
        struct {
            const struct clause *at;
            uint8_t variables[SLOT_COUNT][SCALAR_MAX_SIZE];
        } program;
    };
};

struct segment {
    enum {
        SEGMENT_ITEM,    /* The one that `clause` gives. */
        SEGMENT_PARTS,   /* Those of `value`. */
        SEGMENT_INDEXED, /* An <IndexListItems>. */
        SEGMENT_WALKED,
    } kind;
    const struct clause *clause;
    struct setting *setting;
    const struct value *value;
    enum printer_kind container; /* How its elements are to be taken. */
    bool holds_elements;
    uint64_t count; /* So far, unless `is_counted`. */
    bool is_counted;

    struct walk *walk, *start;
    struct bookmarks *bookmarks;  /* May be NULL. */
    const struct value *breakage; /* Why the walk cannot go on. */
    uint64_t break_position;
    struct segment *next;
};

/* printed_clause.c */

const struct value *setting_evaluate(const struct setting *setting, const struct node *node);
const struct value *formula_evaluate(const struct setting *setting, const struct formula *formula);
const struct phrase *wording_evaluate(const struct setting *setting, const struct wording *wording);

/* Unknown values: for a reason, because the object is damaged, and because printers are too deep.
 */
const struct value *setting_failed(const struct setting *setting, const char *reason);
const struct value *setting_damaged(const struct setting *setting);
const struct value *printers_too_deep(const struct value *object);

/* `count` elements from where `start` points. */
const struct value *array_from(const struct value *start, const struct type *element,
                               int128_t count);

/* The functions from here on return NULL, or else an unknown value that says what is wrong. */
#define UNLESS_PROBLEM(call)                   \
    do {                                       \
        const struct value *problem_ = (call); \
        if (problem_)                          \
            return problem_;                   \
    } while (0)

const struct value *clause_applies(const struct setting *setting, const struct clause *clause,
                                   bool *applies);

/* The first child of this tag that applies; or NULL. */
const struct value *clause_choose(const struct setting *setting, const struct clause *parent,
                                  enum natvis_tag tag, const struct clause **chosen);

/* What that child gives, an integer or a pointer. *number stays as it is if there is none. */
const struct value *clause_number(const struct setting *setting, const struct clause *parent,
                                  enum natvis_tag tag, int128_t *number);

/* One <Require>, and all of a clause. What has been optimised out is not held against it. */
const struct value *clause_require(const struct setting *setting, const struct clause *requirement);
const struct value *clause_require_all(const struct setting *setting, const struct clause *parent);

/* printed_walk.c */

/* Sets segment->walk to its start, and the variables of a <CustomListItems> in its setting. */
const struct value *walk_start(struct segment *segment);

/* Moves to an element. False past the end, or with segment->breakage set. */
bool walk_seek(struct segment *segment, uint64_t index);

/* The clause that gives the element at hand, with the setting made ready for it. */
const struct value *walk_current(struct segment *segment, const struct clause **clause);

/* printed_program.c: a <CustomListItems>. */

const struct value *program_start(struct segment *segment);

/* What one run of such a program has to show for its steps. Start with a zeroed one. */
struct headway {
    uint64_t steps;
    struct footprint footprint;
    uint64_t count_before; /* The footprint's, when it was last checked. */
};
static inline void headway_free(struct headway *headway)
{
    footprint_free(&headway->footprint);
}
/* Runs to the next <Item>; at the end, clears walk->program.at. */
const struct value *program_advance(struct segment *segment, struct headway *headway);

/* Puts the walk's variables in the setting. */
void program_load_variables(struct segment *segment);
