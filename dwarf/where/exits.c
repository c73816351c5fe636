#include "dwarf/where/exits.h"

#include <inttypes.h>

#include "base/slow.h"
#include "dwarf/where/body.h"
#include "dwarf/where/code_map.h"

static void add_place(const struct body *body, const struct body_branch *branch, UT_array *places)
{
    struct where_place place = { .module = body->module,
                                 .address = branch->address,
                                 .entry = body->entry,
                                 .is_thumb = branch->is_thumb,
                                 .is_reached = body->is_stub };
    utarray_push_back(places, &place);
}

/* Some compilers describe only prologues, so that a frame seems to stand to the last instruction.
 * A frame that is said to have gone again shows that this one is not among them. */
static bool describes_epilogues(const struct body *body)
{
    uint64_t first_framed = UINT64_MAX;
    bool has_epilogue = false;
    ARRAY_EACH(struct body_branch, branch, &body->branches) {
        enum frame_state frame = body_frame_at(body->module, branch->address);
        if (branch->is_return && frame != FRAME_ABSENT)
            return false;
        if (!span_holds(ARRAY_AT(struct body_part, &body->parts, 0)->span, branch->address))
            continue;
        if (frame == FRAME_STANDS)
            first_framed = MIN(first_framed, branch->address);
        has_epilogue |= frame == FRAME_ABSENT && branch->address > first_framed;
    }
    return has_epilogue;
}

static bool has_indirect_jump(const struct body *body)
{
    ARRAY_EACH(struct body_branch, branch, &body->branches)
        if (!branch->target && !branch->is_return)
            return true;
    return false;
}

static bool may_leave(const struct body *body, const struct body_branch *branch, bool trusts_cfi)
{
    if (branch->target)
        return !body_part_at(body, branch->target) ||
               (branch->is_borrowed && branch->target == body->entry);
    return branch->is_return || !trusts_cfi ||
           body_frame_at(body->module, branch->address) != FRAME_STANDS;
}

struct error *where_exits(struct modules *modules, uint64_t entry, bool is_thumb, UT_array *places)
{
    struct module *module = modules_find(modules, entry);
    if (!module || !module_file_bytes(module, entry, &(size_t){ 0 }))
        return error_new(ERROR_UNSUPPORTED,
                         "no file's code is at 0x%" PRIx64 ", so its returns cannot be found",
                         entry);
    TRY(module_require_arch(module));
    if (code_is_go(module, entry))
        return error_new(ERROR_UNSUPPORTED,
                         "the returns of Go functions cannot be paired with their calls, since Go "
                         "moves its stacks; probe the line of a return statement");
    const struct body *body = body_of(module, entry, is_thumb);
    if (body->obscure)
        return error_new(ERROR_UNSUPPORTED,
                         "the bytes at 0x%" PRIx64 " may be data or a way out of the function, so "
                         "its returns cannot all be found; probe the place after a call of it",
                         body->obscure);
    if (!utarray_len(&body->parts))
        return error_new(
            ERROR_UNSUPPORTED,
            "no symbol or unwind entry shows where the function at 0x%" PRIx64
            " ends, so its returns cannot be found; give the debug file with --debug-dir",
            entry);
    bool trusts_cfi = has_indirect_jump(body) && describes_epilogues(body);
    ARRAY_EACH(struct body_branch, branch, &body->branches)
        if (may_leave(body, branch, trusts_cfi))
            add_place(body, branch, places);
    return slow_work_check();
}

/* A jump from between the entry and the place is the way to it for the first time. */
void where_jumps_to(const struct where_place *place, UT_array *places)
{
    if (!place->module || !module_arch(place->module))
        return;
    const struct body *body =
        body_of(place->module, place->entry ?: place->address, place->is_thumb);
    ARRAY_EACH(struct body_branch, branch, &body->branches)
        if (branch->target == place->address && !branch->is_borrowed &&
            !span_holds((struct span){ body->entry, place->address }, branch->address))
            add_place(body, branch, places);
}
