#include "base/alloc.h"
#include "dwarf/expr/expr.h"
#include "stub/cli/profile.h"
#include "stub/present/frame_choice.h"

enum {
    FRAMES_TRIED = 64
};

struct compiled_key {
    struct key_place {
        const struct program *program;
        const void *scope; /* The innermost one's DIE; NULL for the globals alone. */
        uint64_t line;
    } place;
    struct expr *expr; /* NULL where it does not compile. */
    UT_hash_handle hh;
};

static const struct expr *compile(struct profile_key *key, const struct program *program,
                                  const struct expr_scope *scope)
{
    struct key_place place = { program, scope->scope_count ? scope->scopes[0].addr : NULL,
                               scope->position.line };
    struct compiled_key *compiled;
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it has no padding. */
    HASH_FIND(hh, key->compiled, &place, sizeof place, compiled);
    if (compiled)
        return compiled->expr;
    struct expr *expr = NULL;
    AUTO_ERROR struct error *error = expr_compile(key->text, scope, &expr);
    if (error && slow_work_cancelled())
        return NULL;
    key->was_compiled |= !error;
    key->error = key->error ?: TAKE(error);
    compiled = NEW(struct compiled_key);
    *compiled = (struct compiled_key){ place, .expr = expr };
    HASH_ADD(hh, key->compiled, place, sizeof place, compiled);
    return expr;
}

static const struct expr *compile_in(struct profile_key *key, const struct program *program,
                                     struct frame *frame)
{
    struct expr_scope scope = expr_scope_of_frame(frame);
    return compile(key, program, &scope);
}

/* Without --frame, globals come first, or a library's local could stand in for one in some samples.
 * Then come the executable's own frames. */
static const struct expr *compile_anywhere(struct profile_key *key, struct program *program,
                                           struct frame **frame)
{
    struct expr_scope globals = { program->view, program->modules,
                                  .layout = (*frame)->stack->thread.registers->layout };
    const struct expr *expr = compile(key, program, &globals);
    for (struct frame *at = *frame; !expr && at && at->level < FRAMES_TRIED; at = frame_outer(at)) {
        if (at->scope_count && at->module == modules_at(program->modules, 0) &&
            (expr = compile_in(key, program, at)))
            *frame = at;
    }
    return expr;
}

const struct value *profile_key_evaluate(struct profile_key *key, struct program *program,
                                         struct stack *stack)
{
    struct frame *frame = frame_named(stack, key->frame ?: "0");
    if (!frame)
        return NULL;
    const struct expr *expr =
        key->frame ? compile_in(key, program, frame) : compile_anywhere(key, program, &frame);
    key->failures += !expr;
    struct evaluator *evaluator = &program->evaluator;
    const struct value *value =
        expr ? expr_evaluate(expr, &(struct expr_context){ evaluator, .frame = frame }) : NULL;
    if (value && !value->undeclared)
        return value;
    return value_unknown(evaluator, type_builtin(evaluator, BUILTIN_VOID), VALUE_ERROR,
                         value ? "its declaration has not been reached" : "not in scope");
}

void profile_key_forget(struct profile_key *key, const struct program *program)
{
    struct compiled_key *compiled, *next;
    HASH_ITER(hh, key->compiled, compiled, next) {
        if (compiled->place.program != program)
            continue;
        HASH_DEL(key->compiled, compiled);
        expr_free(compiled->expr);
        free(compiled);
    }
}
