#include "arch/eh_frame.h"

#include <dwarf.h>

#include "arch/generator.h"
#include "base/bytes.h"

enum {
    /* The CFA lies this far above the program's stack pointer. libgcc tells frames apart by their
     * callees' CFAs, and would take a trampoline that has no frame for the function behind it. */
    CFA_SKEW = 4,
    LEB128_LIMIT = 0x80,
};

_Static_assert(SLOT_SIZE % CFA_SKEW == 0, "it is also the unit of offsets");

#define EMIT(out, ...)                                        \
    buffer_add((out)->code, (const uint8_t[]){ __VA_ARGS__ }, \
               sizeof((const uint8_t[]){ __VA_ARGS__ }))

static void emit_uleb128(struct emitter *out, unsigned number)
{
    for (; number >= LEB128_LIMIT; number /= LEB128_LIMIT)
        emit_number(out, number | LEB128_LIMIT, 1);
    emit_number(out, number, 1);
}

/* Leaves room for an entry's length, and returns where. */
static size_t begin_entry(struct emitter *out)
{
    emit_number(out, 0, 4);
    return out->code->size - 4;
}

static void end_entry(struct emitter *out, size_t start)
{
    while (emitter_here(out) % EH_FRAME_ALIGNMENT)
        EMIT(out, DW_CFA_nop);
    store_le(out->code->data + start, 4, out->code->size - start - 4);
}

static uint8_t pc_column(const struct emitter *out)
{
    return (uint8_t)out->generator->register_slots;
}

static void emit_cie(struct emitter *out)
{
    size_t start = begin_entry(out);
    emit_number(out, 0, 4);
    EMIT(out, 1, 'z', 'R', 'S', 0);
    EMIT(out, 1, LEB128_LIMIT - CFA_SKEW, pc_column(out)); /* The factors: 1 and -CFA_SKEW. */
    EMIT(out, 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4);
    EMIT(out, DW_CFA_val_expression, (uint8_t)out->generator->sp_dwarf, 2, DW_OP_lit0 + CFA_SKEW,
         DW_OP_minus);
    end_entry(out, start);
}

/* `depth` is how far the stack pointer is below the caller's. */
static void emit_cfa(struct emitter *out, unsigned depth)
{
    EMIT(out, DW_CFA_def_cfa, (uint8_t)out->generator->sp_dwarf);
    emit_uleb128(out, depth + CFA_SKEW);
}

static void describe_routine(struct emitter *out)
{
    const struct generator *generator = out->generator;
    unsigned pushed = arch_pushed_size(generator->arch);
    emit_cfa(out, pushed);
    EMIT(out, DW_CFA_val_expression, pc_column(out), 3,
         (uint8_t)(DW_OP_breg0 + (pushed ? generator->sp_dwarf : generator->link_dwarf)), 0,
         pushed ? DW_OP_deref : DW_OP_nop);
}

static void describe_slots(struct emitter *out, bool are_saved)
{
    const struct generator *generator = out->generator;
    for (unsigned dwarf = 0; dwarf < generator->register_slots; dwarf++) {
        if (dwarf == generator->sp_dwarf)
            continue;
        emit_number(out, (are_saved ? DW_CFA_offset : DW_CFA_restore) | dwarf, 1);
        if (are_saved)
            emit_uleb128(out, (generator->frame_size + CFA_SKEW - SLOT_SIZE * dwarf) / CFA_SKEW);
    }
}

static void describe_marks(struct emitter *out, const struct described_code *code)
{
    struct trampoline_mark last = { .state = MARK_LIVE };
    for (size_t i = 0; i < code->mark_count; last = code->marks[i++]) {
        struct trampoline_mark mark = code->marks[i];
        unsigned depth = mark_depth(out->generator, mark.state);
        EMIT(out, DW_CFA_advance_loc2);
        emit_number(out, (uint16_t)(mark.offset - last.offset), 2);
        if (i == 0 || depth != mark_depth(out->generator, last.state))
            emit_cfa(out, depth);
        if (i == 0 || mark.original != last.original) {
            EMIT(out, DW_CFA_val_expression, pc_column(out), 9, DW_OP_const8u);
            emit_number(out, code->window_address + mark.original, 8);
        }
        if (mark_has_slots(mark.state) != mark_has_slots(last.state))
            describe_slots(out, mark_has_slots(mark.state));
    }
}

void eh_frame_describe(const struct arch *arch, const struct described_code *code, uint64_t address,
                       struct buffer *out)
{
    struct emitter emitter = { generator_of(arch), .address = address - out->size, .code = out };
    emit_cie(&emitter);
    size_t start = begin_entry(&emitter);
    emit_number(&emitter, emitter_here(&emitter) - address, 4);
    emit_number(&emitter, code->address - emitter_here(&emitter), 4);
    emit_number(&emitter, code->size, 4);
    EMIT(&emitter, 0); /* The size of its augmentation. */
    if (code->mark_count)
        describe_marks(&emitter, code);
    else
        describe_routine(&emitter);
    end_entry(&emitter, start);
}

struct eh_index eh_index_of(int32_t frames, uint32_t count)
{
    return (struct eh_index){
        1,
        { DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4, DW_EH_PE_datarel | DW_EH_PE_sdata4 },
        frames - (int32_t)offsetof(struct eh_index, frames),
        count,
    };
}
