#include <inttypes.h>

#include "base/alloc.h"
#include "stub/present/profile.h"

struct function {
    char *name;
    uint64_t self, total;
    const struct counted_stack *last_seen_in; /* A recursive one counts once for each stack. */
    UT_hash_handle hh;
};

static struct function *function_called(struct function **functions, const char *name,
                                        size_t length)
{
    struct function *function;
    HASH_FIND(hh, *functions, name, length, function);
    if (!function) {
        function = NEW(struct function);
        function->name = xstrndup(name, length);
        HASH_ADD_KEYPTR(hh, *functions, function->name, length, function);
    }
    return function;
}

static void add_stack(struct function **functions, const struct counted_stack *stack)
{
    for (const char *name = stack->functions;; name++) {
        size_t length = strcspn(name, ";");
        struct function *function = function_called(functions, name, length);
        function->total += function->last_seen_in == stack ? 0 : stack->count;
        function->last_seen_in = stack;
        name += length;
        if (!*name) {
            function->self += stack->count;
            return;
        }
    }
}

static int compare_functions(const struct function *first, const struct function *second)
{
    return COMPARE(second->self, first->self) ?: COMPARE(second->total, first->total);
}

static void free_function(struct function *function)
{
    free(function->name);
    free(function);
}

void profile_add_top(struct output *output, const UT_array *stacks, size_t limit)
{
    struct function *functions = NULL;
    uint64_t all = 0;
    ARRAY_EACH(const struct counted_stack, stack, stacks) {
        add_stack(&functions, stack);
        all += stack->count;
    }
    HASH_SORT(functions, compare_functions);
    buffer_printf(&output->text, "%6s %6s %8s  Function\n", "Self", "Total", "Samples");
    for (const struct function *row = functions; row && limit > 0; row = row->hh.next, limit--) {
        buffer_printf(&output->text, "%5.1f%% %5.1f%% %8" PRIu64 "  ",
                      100.0 * (double)row->self / (double)all,
                      100.0 * (double)row->total / (double)all, row->self);
        output_add_styled(output, STYLE_FUNCTION, row->name);
        buffer_add_char(&output->text, '\n');
    }
    HASH_FREE_ALL(functions, free_function);
}
