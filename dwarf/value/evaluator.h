/* The program that values are read from, and the memory that holds them. */
#pragma once

#include "base/arena.h"
#include "dwarf/module/module.h"
#include "dwarf/view.h"

/* It must not be moved or copied. */
struct evaluator {
    struct view *view;
    struct modules *modules;
    /* Whose thread-locals to read where no frame is given. May be NULL. */
    const struct view_thread *thread;
    bool has_read_undeclared;    /* Set with a value's `undeclared`, for the caller to clear. */
    struct footprint *footprint; /* If set, it is told of each value in memory. */
    struct {
        unsigned depth; /* Of those that are at work inside each other. */
        unsigned count; /* That the outermost has set to work. */
    } printers;
    struct arena arena;
};

void evaluator_init(struct evaluator *evaluator, struct view *view, struct modules *modules);

/* Frees every value and type made so far, and leaves the evaluator usable. */
void evaluator_clear(struct evaluator *evaluator);

/* Accepts a zeroed evaluator. */
void evaluator_free(struct evaluator *evaluator);

#define AUTO_EVALUATOR CLEANUP(evaluator_free)

/* Zeroed memory, and text, that last as long as the evaluator's values. */
void *evaluator_alloc(struct evaluator *evaluator, size_t size);
const char *evaluator_printf(struct evaluator *evaluator, const char *format, ...) PRINTF_LIKE(2);
