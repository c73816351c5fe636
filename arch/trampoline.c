#include "arch/trampoline.h"

#include <elf.h>

#include "arch/generator.h"
#include "base/alloc.h"
#include "base/bytes.h"

_Static_assert(sizeof(struct saved_registers) == IR_SAVED_REGISTERS_SIZE, "as ir.h says");

const struct generator *generator_of(const struct arch *arch)
{
    static const struct generator *const generators[] = { &x86_64_generator, &aarch64_generator };
    for (size_t i = 0; i < COUNT_OF(generators); i++) {
        if (generators[i]->arch == arch)
            return generators[i];
    }
    return NULL;
}

bool trampoline_keeps(const struct arch *arch, const struct reg *reg)
{
    const struct generator *generator = generator_of(arch);
    return generator && (unsigned)reg->dwarf < generator->register_slots;
}

void emit_number(struct emitter *out, uint64_t number, size_t size)
{
    store_le((uint8_t *)buffer_extend(out->code, size), size, number);
}

static bool is_jump(enum ir_kind kind)
{
    return kind == IR_JUMP || kind == IR_JUMP_IF_ZERO || kind == IR_JUMP_UNLESS_ZERO;
}

static void mark(struct emitter *out, enum mark_state state)
{
    struct trampoline_mark mark = { (uint16_t)out->code->size, out->original, (uint8_t)state };
    utarray_push_back(out->marks, &mark);
}

static void emit_return(struct emitter *out, struct ir_value result)
{
    out->generator->prepare_return(out, result);
    out->generator->move_stack(out, (int)out->generator->frame_size);
    mark(out, MARK_RETURNING);
    out->generator->leave_routine(out);
    mark(out, MARK_FRAMED);
}

static void emit_program(struct emitter *out, const struct ir *program)
{
    struct jump {
        size_t end;
        uint64_t label;
    };
    AUTO_ARRAY UT_array jumps = ARRAY_OF(struct jump);
    AUTO_FREE size_t *labels = xcalloc(program->label_count + 1, sizeof *labels);

    ARRAY_EACH(const struct ir_op, op, &program->ops) {
        if (op->kind == IR_LABEL)
            labels[op->number] = out->code->size;
        else if (op->kind == IR_RETURN)
            emit_return(out, op->a);
        else
            out->generator->operate(out, op);
        if (is_jump(op->kind))
            utarray_push_back(&jumps, (&(struct jump){ out->code->size, op->number }));
    }
    ARRAY_EACH(const struct jump, jump, &jumps)
        out->generator->aim((uint8_t *)out->code->data + jump->end,
                            (int32_t)(labels[jump->label] - jump->end));
}

static struct emitter emitter_for(const struct trampoline_plan *plan, struct buffer *code)
{
    return (struct emitter){ generator_of(plan->arch), plan, plan->address, .code = code };
}

/* The limit is that of a mark's offset, and keeps every label in reach. */
static bool succeeded(const struct emitter *out)
{
    return !out->failed && out->code->size <= UINT16_MAX;
}

struct maker {
    struct emitter out;
    const struct window *window;
    const struct trampoline_stop *stop, *stops_end;
};

static bool is_at_stop(const struct maker *maker)
{
    return maker->stop != maker->stops_end &&
           maker->stop->address == maker->window->address + maker->out.original;
}

static void emit_stops(struct maker *maker)
{
    struct emitter *out = &maker->out;
    const struct generator *generator = out->generator;
    generator->move_stack(out, -(int)generator->frame_size);
    mark(out, MARK_LOWERED);
    generator->save_registers(out);
    mark(out, MARK_SAVED);
    generator->save_flags(out);
    mark(out, MARK_FRAMED);
    for (; is_at_stop(maker); maker->stop++)
        emit_program(out, maker->stop->program);
    generator->restore(out);
    generator->move_stack(out, (int)generator->frame_size);
    mark(out, MARK_LIVE);
}

static bool emit_instruction(struct maker *maker)
{
    struct emitter *out = &maker->out;
    const struct arch *arch = out->plan->arch;
    const struct window *window = maker->window;
    struct code code = { window->address + maker->out.original, window->bytes + maker->out.original,
                         window->size - maker->out.original, arch->traps };
    struct moved moved;
    if (!window_move(arch, &code, emitter_here(out), &moved))
        return false;
    buffer_add(out->code, moved.bytes, moved.pushed_at);
    if (moved.pushed_at)
        mark(out, MARK_PUSHED);
    buffer_add(out->code, moved.bytes + moved.pushed_at, moved.size - moved.pushed_at);
    maker->out.original += moved.original_size;
    return true;
}

bool trampoline_make(const struct trampoline_plan *plan, const struct window *window,
                     const struct trampoline_stop *stops, size_t stop_count, struct buffer *code,
                     UT_array *marks)
{
    struct maker maker = { emitter_for(plan, code), window, stops,
                           stop_count ? stops + stop_count : stops };
    maker.out.marks = marks;
    if (!maker.out.generator)
        return false;
    while (maker.out.original < window->size) {
        mark(&maker.out, MARK_ENTRANCE);
        if (is_at_stop(&maker))
            emit_stops(&maker);
        if (!emit_instruction(&maker))
            return false;
    }
    mark(&maker.out, MARK_ENTRANCE);
    maker.out.generator->jump(&maker.out, window->address + window->size);
    return maker.stop == maker.stops_end && succeeded(&maker.out);
}

bool trampoline_make_routine(const struct trampoline_plan *plan, const struct ir *routine,
                             struct buffer *code)
{
    struct emitter out = emitter_for(plan, code);
    if (!out.generator)
        return false;
    out.depth = arch_pushed_size(plan->arch);
    emit_program(&out, routine);
    out.generator->leave_routine(&out);
    return succeeded(&out);
}

bool trampoline_leave_routine(struct regfile *registers, memory_reader *read, void *context)
{
    const struct reg_layout *layout = registers->layout;
    const struct generator *generator = generator_of(layout->arch);
    const char *link = layout->arch->link_register_name;
    uint64_t sp, pc;
    if (!generator || !regfile_get(registers, layout->sp, &sp))
        return false;
    if (!link || !regfile_get(registers, reg_by_name(layout, link), &pc)) {
        uint64_t kept_at = link ? sp + sizeof pc * (generator->register_slots + LINK_CELL) : sp;
        if (read(context, kept_at, &pc, sizeof pc) != sizeof pc)
            return false;
    }
    return regfile_set(registers, layout->sp, sp + arch_pushed_size(layout->arch)) &&
           regfile_set(registers, layout->pc, pc);
}

static void load_slots(const struct generator *generator, const uint64_t *slots,
                       struct regfile *registers)
{
    for (unsigned dwarf = 0; dwarf < generator->register_slots; dwarf++) {
        const struct reg *reg = reg_by_dwarf(registers->layout, dwarf);
        if (dwarf == generator->sp_dwarf)
            continue;
        registers->withheld &= ~(UINT64_C(1) << reg->number);
        regfile_set(registers, reg, slots[dwarf]);
    }
}

/* Where there is no such register, the kernel restarts no call whose PC has been changed. */
static void cancel_restart(struct regfile *registers)
{
    const char *name = registers->layout->arch->restart_register_name;
    if (name)
        regfile_set(registers, reg_by_name(registers->layout, name), UINT64_MAX);
}

bool trampoline_undo(enum mark_state state, uint64_t pc, struct regfile *registers,
                     memory_reader *read, void *context)
{
    const struct reg_layout *layout = registers->layout;
    const struct generator *generator = generator_of(layout->arch);
    uint64_t sp, slots[MAX_REGISTER_SLOTS];
    if (!generator || !regfile_get(registers, layout->sp, &sp))
        return false;

    if (state == MARK_RETURNING)
        return trampoline_leave_routine(registers, read, context);
    if (mark_has_slots(state)) {
        size_t size = generator->register_slots * sizeof *slots;
        if (read(context, sp, slots, size) != size)
            return false;
        load_slots(generator, slots, registers);
        if (state == MARK_FRAMED)
            generator->load_flags(registers, slots[generator->sp_dwarf]);
        cancel_restart(registers);
    }
    sp += mark_depth(generator, state);
    return regfile_set(registers, layout->sp, sp) && regfile_set(registers, layout->pc, pc);
}

struct regfile trampoline_load_registers(const struct arch *arch, const void *saved, uint64_t pc,
                                         uint64_t *thread_pointer)
{
    static const uint8_t zeros[sizeof(struct saved_registers)];
    const struct generator *generator = generator_of(arch);
    struct regfile registers = { .layout = reg_layout_baseline(arch) };
    struct saved_registers copy;
    memcpy(&copy, saved, sizeof copy);

    regfile_supply(&registers, NT_PRSTATUS, zeros, sizeof zeros);
    regfile_supply(&registers, NT_FPREGSET, copy.vectors, sizeof copy.vectors);
    load_slots(generator, copy.slots, &registers);
    regfile_set(&registers, registers.layout->sp, copy.sp);
    regfile_set(&registers, registers.layout->pc, pc);
    cancel_restart(&registers);
    generator->load_more(&registers, &copy);
    generator->load_flags(&registers, copy.slots[generator->sp_dwarf]);
    registers.dirty = 0;
    *thread_pointer = copy.thread_pointer;
    return registers;
}

void emit_text(struct emitter *out, const struct errand_plan *plan, struct errand *errand)
{
    errand->text = emitter_here(out);
    if (plan->text)
        buffer_add(out->code, plan->text, strlen(plan->text) + 1);
}

uint64_t errand_home(struct emitter *out, const struct errand_plan *plan, const struct reg *reg)
{
    uint64_t value = 0;
    out->failed |= !regfile_get(plan->home, reg, &value);
    return value;
}

bool trampoline_make_errand(const struct errand_plan *plan, struct buffer *code,
                            struct errand *errand)
{
    struct emitter out = { generator_of(plan->home->layout->arch), .address = plan->address,
                           .code = code };
    if (!out.generator)
        return false;
    out.generator->errand(&out, plan, errand);
    return succeeded(&out);
}
