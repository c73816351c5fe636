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
    STUBS_MAX_DEPTH = 4,
    GOT_RESOLVER_INDEX = 2,
};

static size_t read_view(void *view, uint64_t address, void *bytes, size_t size)
{
    return ((struct view *)view)->read(view, address, bytes, size);
}

/* The file's bytes cost no system call, and will do unless the loader has written to them. */
static enum jump_outcome make_jump(struct modules *modules, const struct where_place *place,
                                   size_t size, struct regfile *registers)
{
    const struct arch *arch = registers->layout->arch;
    struct view *view = modules_view(modules);
    uint8_t loaded[INSTRUCTION_MAX_SIZE];
    struct code code = { place->address, loaded, .trap = arch_trap_for(arch, place->is_thumb) };
    if (relocated_holds(place->module, place->address + size - 1))
        code.size = view->read(view, place->address, loaded, size);
    else
        code.bytes = module_file_bytes(place->module, place->address, &code.size);
    return code.bytes ? arch->make_jump(&code, registers, read_view, view) : JUMP_UNKNOWN;
}

static uint64_t value_of(struct regfile *registers, const struct reg *reg)
{
    uint64_t value = 0;
    regfile_get(registers, reg, &value);
    return value;
}

static struct where_place place_of_pc(struct modules *modules, struct regfile *registers)
{
    const struct arch *arch = registers->layout->arch;
    return where_place_reached(modules, value_of(registers, registers->layout->pc),
                               arch->trap_at_pc && arch->trap_at_pc(registers) != arch->traps);
}

static struct where_place place_of_pointer(struct modules *modules, uint64_t pointer)
{
    bool is_thumb = modules_view(modules)->arch->has_thumb_bit && pointer & 1;
    return where_place_reached(modules, pointer - is_thumb, is_thumb);
}

/* What is worked out once about a branch or its target. */
struct landing {
    bool is_in_plt;
    uint64_t slot; /* Of a stub that finds it from the PC. */
    struct instruction_shape first;
};

static const struct landing *landing_at(struct modules *modules, const struct where_place *target)
{
    static const struct memo_kind kind = { sizeof(struct landing) };
    bool is_new;
    struct landing *landing = memo_record(target->module, &kind, target->address, &is_new);
    if (is_new) {
        landing->is_in_plt = plt_around(target->module, target->address).end;
        landing->slot =
            landing->is_in_plt ? stub_slot_at(modules_view(modules), target->address) : 0;
        landing->first = code_shape_at(target->module, target->address, target->is_thumb);
    }
    return landing;
}

/* The loader keeps its resolver in the third word of a module's GOT. */
static bool read_resolver(struct view *view, struct module *module, uint64_t *resolver)
{
    struct image image;
    uint64_t got =
        image_at(view, module_start(module), &image) ? image_dynamic_address(&image, DT_PLTGOT) : 0;
    return got &&
           view_read_word(view, got + GOT_RESOLVER_INDEX * view->arch->address_size, resolver) &&
           *resolver;
}

/* Where calls push, a stub has no work to do before its jump that the jump needs. */
static bool read_stub(struct modules *modules, const struct where_place *stub, uint64_t slot,
                      struct regfile *registers, uint64_t *pointer)
{
    const struct arch *arch = registers->layout->arch;
    if (slot) {
        bool is_read = view_read_word(modules_view(modules), slot, pointer);
        if (arch->strip_return_address)
            *pointer = arch->strip_return_address(registers, *pointer);
        return is_read;
    }
    const struct body *body = body_of(stub->module, stub->address, stub->is_thumb);
    if (arch->link_register_name || !body->is_stub)
        return false;
    struct where_place jump = *stub;
    jump.address = ARRAY_AT(struct body_branch, &body->branches, 0)->address;
    size_t size = ARRAY_AT(struct body_part, &body->parts, 0)->span.end - jump.address;
    return make_jump(modules, &jump, size, registers) == JUMP_MADE &&
           regfile_get(registers, registers->layout->pc, pointer);
}

/* Moves `target` past a PLT stub, if it is one. A slot that is not bound yet leads back into the
 * table. */
static bool pass_stub(struct modules *modules, struct where_place *target,
                      struct regfile *registers)
{
    if (!target->module || !landing_at(modules, target)->is_in_plt)
        return false;
    uint64_t pointer;
    if (!read_stub(modules, target, landing_at(modules, target)->slot, registers, &pointer))
        return false;
    struct where_place next = place_of_pointer(modules, pointer);
    if (next.module == target->module && landing_at(modules, &next)->is_in_plt &&
        !landing_at(modules, &next)->slot) {
        if (!read_resolver(modules_view(modules), next.module, &pointer))
            return false;
        next = place_of_pointer(modules, pointer);
    }
    *target = next;
    return true;
}

/* A return is a jump if it leaves a whole frame, and leads to a function's start: i386's resolver
 * goes on to the callee in that way. */
static bool return_is_jump(const struct where_place *place, const struct where_place *target,
                           uint64_t popped)
{
    const struct arch *arch = module_arch(place->module);
    return !arch->link_register_name && target->module &&
           body_frame_size_at(place->module, place->address) ==
               (int64_t)(popped + arch->address_size) &&
           code_function_around(target->module, target->address).start == target->address;
}

/* A jump is a return if it goes to the link register, or the return address has been popped. */
static bool jump_is_return(const struct where_place *place, const struct where_place *target,
                           struct regfile *registers)
{
    const struct reg_layout *layout = registers->layout;
    if (!layout->arch->link_register_name)
        return body_frame_size_at(place->module, place->address) == 0;
    return value_of(registers, reg_by_name(layout, layout->arch->link_register_name)) ==
           (target->address | target->is_thumb);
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
    struct instruction_shape shape = landing_at(modules, place)->first;
    enum jump_outcome outcome = make_jump(modules, place, shape.size, registers);
    struct where_place target = place_of_pc(modules, registers);
    if (outcome == JUMP_MADE && shape.jump_target && target.module &&
        landing_at(modules, &target)->first.thunk_size) {
        shape = landing_at(modules, &target)->first;
        outcome = make_jump(modules, &target, shape.size, registers);
        target = place_of_pc(modules, registers);
    }
    if (outcome != JUMP_MADE)
        return (struct branch_taken){ .kind = outcome == JUMP_SKIPPED ? BRANCH_NOT_TAKEN
                                                                      : BRANCH_UNKNOWN };

    uint64_t sp = value_of(registers, layout->sp), pushed = body_entry_frame_size(layout->arch);
    if (shape.is_return && !return_is_jump(place, &target, sp - sp_before))
        return (struct branch_taken){ BRANCH_RETURNS, pushed ? sp_before + pushed : sp, target };
    if (stays(body_of(place->module, entry, place->is_thumb), place->address, target.address,
              shape.jump_target))
        return (struct branch_taken){ BRANCH_STAYS, 0, target };
    if (shape.is_computed_jump && jump_is_return(place, &target, registers))
        return (struct branch_taken){ BRANCH_RETURNS, sp, target };
    for (unsigned i = 0; i < STUBS_MAX_DEPTH && pass_stub(modules, &target, registers); i++)
        continue;
    return (struct branch_taken){ BRANCH_LEAVES, sp + pushed, target };
}
