#include "stub/session/loop_turns.h"

#include "base/alloc.h"
#include "dwarf/where/exits.h"

struct back_jump {
    struct hook hook;
    struct where_place place;
    struct loop_turns *turns;
};

struct loop_turns {
    uint64_t address;
    UT_array coming; /* uint64_t: stack pointers, as a signal's handler may call the function too */
    size_t count;
    struct back_jump jumps[];
};

static bool hit_jump(struct hook *hook, struct hit *hit)
{
    const struct back_jump *jump = CONTAINER_OF(hook, struct back_jump, hook);
    CLEANUP(regfile_free) struct regfile after = regfile_copy(&hit->thread.registers);
    struct branch_taken branch =
        where_follow_branch(hook->program->modules, &jump->place, jump->place.entry, &after);
    if ((branch.kind == BRANCH_STAYS || branch.kind == BRANCH_LEAVES) &&
        branch.target.address == jump->turns->address)
        utarray_push_back(&jump->turns->coming, &hit->sp);
    return false;
}

struct error *loop_turns_watch(struct program *program, const struct where_place *place,
                               struct loop_turns **result)
{
    static const struct hook_ops ops = { .hit = hit_jump, .sees_vforks = true };
    AUTO_ARRAY UT_array places = ARRAY_OF(struct where_place);
    where_jumps_to(place, &places);
    if (utarray_len(&places) == 0)
        return NULL;
    struct loop_turns *turns = *result =
        xcalloc(1, sizeof *turns + utarray_len(&places) * sizeof *turns->jumps);
    *turns = (struct loop_turns){ place->address, .coming = ARRAY_OF(uint64_t) };
    ARRAY_EACH(const struct where_place, from, &places) {
        struct back_jump *jump = &turns->jumps[turns->count++];
        *jump = (struct back_jump){ { &ops, .program = program }, *from, turns };
        TRY(error_wrap(hook_insert_with(&jump->hook, from, &(struct hook_code){ .runs_on = true }),
                       "cannot tell its calls from its loop"));
    }
    return NULL;
}

bool loop_turns_claim(struct loop_turns *turns, const struct hit *hit)
{
    for (unsigned i = turns ? utarray_len(&turns->coming) : 0; i-- > 0;) {
        if (*ARRAY_AT(uint64_t, &turns->coming, i) == hit->sp) {
            utarray_erase(&turns->coming, i, 1);
            return true;
        }
    }
    return false;
}

void loop_turns_free(struct loop_turns *turns)
{
    if (!turns)
        return;
    for (size_t i = 0; i < turns->count; i++)
        hook_remove(&turns->jumps[i].hook);
    array_free(&turns->coming);
    free(turns);
}
