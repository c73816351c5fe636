/* What a branch is about to do in a running program. */
#include "dwarf/module/memo.h"
#include "dwarf/module/plt.h"
#include "dwarf/module/relocated.h"
#include "dwarf/process/image.h"
#include "dwarf/unwind/reach.h"
#include "dwarf/where/body.h"
#include "dwarf/where/code_map.h"
#include "dwarf/where/exits.h"

enum {
    GOT_RESOLVER_INDEX = 2
};

/* A branch that has been made on paper. */
struct jump {
    struct view *view;
    struct instruction_shape shape;
    enum jump_outcome outcome;
    bool has_read;
    struct where_place target;
};

static size_t read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
    struct jump *jump = context;
    jump->has_read = true;
    return jump->view->read(jump->view, address, bytes, size);
}

static uint64_t value_of(struct regfile *registers, const struct reg *reg)
{
    uint64_t value = 0;
    regfile_get(registers, reg, &value);
    return value;
}

static struct instruction_shape shape_at(const struct where_place *place)
{
    static const struct memo_kind kind = { sizeof(struct instruction_shape) };
    bool is_new;
    struct instruction_shape *shape =
        memo_record(place->module, &kind, place->address << 1 | place->is_thumb, &is_new);
    if (is_new)
        *shape = code_shape_at(place->module, place->address, place->is_thumb);
    return *shape;
}

/* The file's bytes cost no system call, and will do unless the loader has written to them. */
static struct jump make_jump(struct modules *modules, const struct where_place *place,
                             struct regfile *registers)
{
    const struct arch *arch = registers->layout->arch;
    struct jump jump = { modules_view(modules), .shape = shape_at(place) };
    uint8_t loaded[INSTRUCTION_MAX_SIZE];
    struct code code = { place->address, loaded, .trap = arch_trap_for(arch, place->is_thumb) };
    if (relocated_holds(place->module, place->address + jump.shape.size - 1))
        code.size = jump.view->read(jump.view, place->address, loaded, jump.shape.size);
    else
        code.bytes = module_file_bytes(place->module, place->address, &code.size);
    jump.outcome =
        code.bytes ? arch->make_jump(&code, registers, read_memory, &jump) : JUMP_UNKNOWN;
    jump.target =
        where_place_reached(modules, value_of(registers, registers->layout->pc),
                            arch->trap_at_pc && arch->trap_at_pc(registers) != arch->traps);
    return jump;
}

/* A stub that is not bound yet leads back into its table. */
static bool is_unbound(struct view *view, const struct where_place *from,
                       const struct where_place *to)
{
    return to->module == from->module && plt_around(from->module, from->address).end &&
           plt_around(to->module, to->address).end && !stub_slot_at(view, to->address);
}

/* The table goes on to the resolver, which the loader keeps in the third word of the GOT. */
static struct where_place resolver_of(struct modules *modules, struct module *module)
{
    struct view *view = modules_view(modules);
    struct image image;
    uint64_t resolver = 0;
    if (image_at(view, module_start(module), &image))
        view_read_word(view,
                       image_dynamic_address(&image, DT_PLTGOT) +
                           GOT_RESOLVER_INDEX * view->arch->address_size,
                       &resolver);
    bool is_thumb = view->arch->has_thumb_bit && resolver & 1;
    return where_place_reached(modules, resolver - is_thumb, is_thumb);
}

/* A return is a jump if it leaves a whole frame, and leads to a function's start: i386's resolver
 * goes on to the callee in that way. */
static bool return_is_jump(const struct where_place *place, const struct where_place *target,
                           uint64_t popped)
{
    unsigned pushed = arch_pushed_size(module_arch(place->module));
    return pushed && target->module &&
           body_frame_size_at(place->module, place->address) == (int64_t)(popped + pushed) &&
           code_function_around(target->module, target->address).start == target->address;
}

/* An indirect jump to the entry is a new call, and so is any from another function's code. */
static bool stays(const struct body *body, uint64_t from, uint64_t to, bool is_direct)
{
    const struct body_part *part = body_part_at(body, from);
    return body_part_at(body, to) &&
           (to != body->entry || (is_direct && part && !part->is_borrowed));
}

struct branch_taken where_follow_branch(struct modules *modules, const struct where_place *place,
                                        uint64_t entry, struct regfile *registers)
{
    const struct reg_layout *layout = registers->layout;
    uint64_t sp_before = value_of(registers, layout->sp);
    struct jump jump = make_jump(modules, place, registers);
    struct where_place *target = &jump.target;
    if (jump.outcome == JUMP_MADE && jump.shape.jump_target && target->module &&
        shape_at(target).thunk_size)
        jump = make_jump(modules, target, registers);
    if (jump.outcome != JUMP_MADE)
        return (struct branch_taken){ .kind = jump.outcome == JUMP_SKIPPED ? BRANCH_NOT_TAKEN
                                                                           : BRANCH_UNKNOWN };

    uint64_t sp = value_of(registers, layout->sp), pushed = arch_pushed_size(layout->arch);
    if (jump.shape.is_return && !return_is_jump(place, target, sp - sp_before))
        return (struct branch_taken){ BRANCH_RETURNS, pushed ? sp_before + pushed : sp,
                                      .target = *target };
    if (stays(body_of(place->module, entry, place->is_thumb), place->address, target->address,
              jump.shape.jump_target))
        return (struct branch_taken){ BRANCH_STAYS, .target = *target };
    if (is_unbound(jump.view, place, target))
        *target = resolver_of(modules, place->module);
    return (struct branch_taken){ BRANCH_LEAVES, sp + pushed, *target,
                                  .is_through_memory = jump.has_read && !jump.shape.is_return };
}
