#include "dwarf/value/evaluator.h"

void evaluator_init(struct evaluator *evaluator, struct view *view, struct modules *modules)
{
    *evaluator = (struct evaluator){ .view = view, .modules = modules };
}

void evaluator_clear(struct evaluator *evaluator)
{
    arena_clear(&evaluator->arena);
}

void evaluator_free(struct evaluator *evaluator)
{
    arena_free(&evaluator->arena);
}

void *evaluator_alloc(struct evaluator *evaluator, size_t size)
{
    return arena_alloc(&evaluator->arena, size);
}

const char *evaluator_printf(struct evaluator *evaluator, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vprintf(&evaluator->arena, format, arguments);
    va_end(arguments);
    return text;
}
