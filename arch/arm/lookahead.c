#include "arch/arm/lookahead.h"

#include "arch/arm/arm.h"
#include "arch/arm/flow.h"
#include "base/macros.h"

enum {
    LOOKAHEAD_MAX_INSTRUCTIONS = 512
};

/* Where an instruction says how far it moves the stack pointer. */
enum amount {
    NO_CHANGE,
    REGISTERS_9, /* A word for each of the low bits that is set. */
    REGISTERS_16,
    WORDS_7, /* The low bits count them. */
    WORDS_8,
    BYTES_8,
    BYTES_12,
    BYTES_SPLIT_8,  /* Two nibbles. */
    BYTES_SPLIT_12, /* Thumb's i:imm3:imm8, as it stands. */
    THUMB_CONSTANT, /* The same bits, expanded. */
    A32_CONSTANT,
    UNKNOWN,
};

struct stack_form {
    uint32_t mask, bits;
    enum amount amount;
    int sign;
};

/* In each table the first match counts, and the last row matches all. */
static const struct stack_form narrow_forms[] = {
    { 0xfe00, 0xb400, REGISTERS_9, -1 }, /* push */
    { 0xfe00, 0xbc00, REGISTERS_9, +1 }, /* pop */
    { 0xff80, 0xb080, WORDS_7, -1 },     /* sub sp, #n */
    { 0xff80, 0xb000, WORDS_7, +1 },     /* add sp, #n */
    { 0xfd87, 0x4485, UNKNOWN, 0 },      /* add or mov sp, rm */
    { 0 },
};

static const struct stack_form wide_forms[] = {
    { 0xffff0000, 0xe92d0000, REGISTERS_16, -1 },   /* push */
    { 0xffff0000, 0xe8bd0000, REGISTERS_16, +1 },   /* pop */
    { 0xffff0f00, 0xf84d0d00, BYTES_8, -1 },        /* str rt, [sp, #-n]! */
    { 0xffff0f00, 0xf85d0b00, BYTES_8, +1 },        /* ldr rt, [sp], #n */
    { 0xffff0000, 0xe96d0000, WORDS_8, -1 },        /* strd */
    { 0xffff0000, 0xe8fd0000, WORDS_8, +1 },        /* ldrd */
    { 0xffbf0e00, 0xed2d0a00, WORDS_8, -1 },        /* vpush */
    { 0xffbf0e00, 0xecbd0a00, WORDS_8, +1 },        /* vpop */
    { 0xfbef8f00, 0xf1ad0d00, THUMB_CONSTANT, -1 }, /* sub.w sp, #n */
    { 0xfbef8f00, 0xf10d0d00, THUMB_CONSTANT, +1 }, /* add.w sp, #n */
    { 0xfbff8f00, 0xf2ad0d00, BYTES_SPLIT_12, -1 }, /* subw */
    { 0xfbff8f00, 0xf20d0d00, BYTES_SPLIT_12, +1 }, /* addw */
    { 0xf8008f00, 0xf0000d00, UNKNOWN, 0 },         /* Other arithmetic into sp. */
    { 0xfe000f00, 0xea000d00, UNKNOWN, 0 },
    { 0xff70f000, 0xf850d000, UNKNOWN, 0 }, /* ldr sp */
    { 0 },
};

static const struct stack_form a32_forms[] = {
    { 0xffff0000, 0xe92d0000, REGISTERS_16, -1 },  /* push */
    { 0xffff0000, 0xe8bd0000, REGISTERS_16, +1 },  /* pop */
    { 0xffff0000, 0xe52d0000, BYTES_12, -1 },      /* str rt, [sp, #-n]! */
    { 0xffff0000, 0xe49d0000, BYTES_12, +1 },      /* ldr rt, [sp], #n */
    { 0xffff00f0, 0xe16d00f0, BYTES_SPLIT_8, -1 }, /* strd */
    { 0xffff00f0, 0xe0cd00d0, BYTES_SPLIT_8, +1 }, /* ldrd */
    { 0xffbf0e00, 0xed2d0a00, WORDS_8, -1 },       /* vpush */
    { 0xffbf0e00, 0xecbd0a00, WORDS_8, +1 },       /* vpop */
    { 0xfffff000, 0xe24dd000, A32_CONSTANT, -1 },  /* sub sp, #n */
    { 0xfffff000, 0xe28dd000, A32_CONSTANT, +1 },  /* add sp, #n */
    { 0xf800f000, 0xe000d000, UNKNOWN, 0 },        /* Other arithmetic and loads into sp. */
    { 0 },
};

static uint32_t thumb_constant(uint32_t field)
{
    static const uint32_t repeats[] = { 1, 0x00010001, 0x01000100, 0x01010101 };
    if (field >> 8 < COUNT_OF(repeats))
        return bit_field(field, 0, 8) * repeats[field >> 8];
    return (0x80 | bit_field(field, 0, 7)) << (32 - (field >> 7));
}

static uint32_t bytes_moved(enum amount amount, uint32_t bits)
{
    uint32_t split =
        bit_field(bits, 26, 1) << 11 | bit_field(bits, 12, 3) << 8 | bit_field(bits, 0, 8);
    switch (amount) {
    case REGISTERS_9:
    case REGISTERS_16:
        return 4 * (uint32_t)__builtin_popcount(bit_field(bits, 0, amount == REGISTERS_9 ? 9 : 16));
    case WORDS_7:
    case WORDS_8:
        return 4 * bit_field(bits, 0, amount == WORDS_7 ? 7 : 8);
    case BYTES_8:
    case BYTES_12:
        return bit_field(bits, 0, amount == BYTES_8 ? 8 : 12);
    case BYTES_SPLIT_8:
        return bit_field(bits, 8, 4) << 4 | bit_field(bits, 0, 4);
    case BYTES_SPLIT_12:
        return split;
    case THUMB_CONSTANT:
        return thumb_constant(split);
    case A32_CONSTANT:
        return arm_a32_constant(bits);
    default:
        return 0;
    }
}

/* What one instruction does to the path. */
struct step {
    struct arm_instruction instruction;
    const struct stack_form *form;
    uint32_t bits;
};

static struct step decode_step(const struct code *code, bool is_thumb)
{
    struct step step = { is_thumb ? arm_decode_thumb(code) : arm_decode_a32(code), a32_forms, 0 };
    step.bits = (uint32_t)load_le(code->bytes, step.instruction.size);
    if (is_thumb && step.instruction.size == 2) {
        step.form = narrow_forms;
    } else if (is_thumb) {
        step.form = wide_forms;
        step.bits = step.bits << 16 | step.bits >> 16;
    } else if (step.instruction.condition != CONDITION_ALWAYS) {
        step.bits = bit_field(step.bits, 0, 28) | (uint32_t)CONDITION_ALWAYS << 28;
    }
    while ((step.bits & step.form->mask) != step.form->bits)
        step.form++;
    return step;
}

/* Anything else that is OP_IN_PLACE might be a jump through a table. */
static bool is_vfp_literal_load(const struct step *step)
{
    return (step->bits & 0xff3f0e00) == 0xed1f0a00;
}

/* Other indirect jumps may be a switch, inside the function. */
static bool is_return(const struct step *step)
{
    return step->form->sign > 0 || step->instruction.source == ARM_LR;
}

struct lookahead arm_look_ahead(uint32_t address, bool is_thumb, memory_reader *read, void *context)
{
    int64_t change = 0;
    unsigned skipped = 0;
    for (unsigned i = 0; i < LOOKAHEAD_MAX_INSTRUCTIONS && change == (int32_t)change; i++) {
        uint8_t bytes[4];
        struct code code = { address, bytes, read(context, address, bytes, sizeof bytes), NULL };
        struct step step = decode_step(&code, is_thumb);
        const struct arm_instruction *it = &step.instruction;
        if (it->size == 0)
            break;
        address += it->size;
        if (skipped > 0 || it->condition != CONDITION_ALWAYS) {
            skipped -= skipped > 0;
            continue;
        }
        change += step.form->sign * (int64_t)bytes_moved(step.form->amount, step.bits);
        if (it->op == OP_CALL || it->op == OP_CALL_REGISTER || it->op == OP_SVC)
            return (struct lookahead){ AHEAD_CALL, (uint32_t)code.address, (int32_t)change };
        if (it->op == OP_INDIRECT_JUMP && is_return(&step))
            return (struct lookahead){ AHEAD_RETURN, (uint32_t)code.address, (int32_t)change };
        if (step.form->amount == UNKNOWN || it->op == OP_INDIRECT_JUMP ||
            (it->op == OP_IN_PLACE && !is_vfp_literal_load(&step)))
            break;
        if (it->op == OP_BRANCH)
            address = it->value;
        else if (it->op == OP_IF_THEN)
            skipped = arm_it_block_length(it);
    }
    return (struct lookahead){ AHEAD_UNKNOWN, 0, 0 };
}

/* What an instruction does to r0. The first match counts, and the last row matches all. */
struct argument_form {
    uint32_t mask, bits;
    enum amount constant; /* Where it has the value that it sets r0 to, if it does. */
    uint32_t destination; /* Else r0 is left alone if any of these bits is set. */
};

static const struct argument_form narrow_arguments[] = {
    { 0xff00, 0x2000, BYTES_8, 0 },        /* movs */
    { 0xe000, 0x2000, NO_CHANGE, 0x0700 }, /* Arithmetic with a byte. */
    { 0xf800, 0x4800, NO_CHANGE, 0x0700 }, /* ldr from pc */
    { 0xf000, 0x9000, NO_CHANGE, 0x0700 }, /* ldr and str at sp */
    { 0xf000, 0xa000, NO_CHANGE, 0x0700 }, /* add to pc or sp */
    { 0x8000, 0x0000, NO_CHANGE, 0x0007 }, { 0 },
};

static const struct argument_form wide_arguments[] = {
    { 0xfbef8f00, 0xf04f0000, THUMB_CONSTANT, 0 },     /* mov.w */
    { 0xfbff8f00, 0xf2400000, BYTES_SPLIT_12, 0 },     /* movw */
    { 0xf8008000, 0xf0000000, NO_CHANGE, 0x0f00 },     /* Arithmetic with a constant. */
    { 0xfff00000, 0xe9c00000, NO_CHANGE, UINT32_MAX }, /* strd */
    { 0 },
};

static const struct argument_form a32_arguments[] = {
    { 0xfffff000, 0xe3a00000, A32_CONSTANT, 0 },   /* mov */
    { 0xfffff000, 0xe3000000, BYTES_12, 0 },       /* movw */
    { 0xfe000000, 0xe2000000, NO_CHANGE, 0xf000 }, /* Arithmetic with a constant, */
    { 0xfe000010, 0xe0000000, NO_CHANGE, 0xf000 }, /* or with a register. */
    { 0xfd200000, 0xe5000000, NO_CHANGE, 0xf000 }, /* ldr and str */
    { 0 },
};

static void describe_data(const struct step *step, bool is_thumb, struct frame_effect *effect)
{
    const struct argument_form *form = !is_thumb           ? a32_arguments
                                       : effect->size == 2 ? narrow_arguments
                                                           : wide_arguments;
    while ((step->bits & form->mask) != form->bits)
        form++;
    effect->written = !(step->bits & form->destination);
    if (step->form->amount == UNKNOWN) {
        effect->written |= 1U << ARM_SP;
    } else if (step->form->sign) {
        effect->kind = EFFECT_ASSIGN;
        effect->reg = effect->source = ARM_SP;
        effect->offset =
            (uint64_t)(step->form->sign * (int64_t)bytes_moved(step->form->amount, step->bits));
    } else if (form->constant != NO_CHANGE) {
        effect->kind = EFFECT_CONSTANT;
        effect->offset = bytes_moved(form->constant, step->bits);
    }
}

/* Among the instructions that must run in place: tbb, tbh, and A32's arithmetic into the PC. */
static bool is_table_branch(const struct step *step, bool is_thumb)
{
    return is_thumb ? (step->bits & 0xfff000e0) == 0xe8d00000 || (step->bits & 0xfffffd87) == 0x4487
                    : (step->bits & 0xf800f000) == 0xe000f000;
}

struct frame_effect arm_frame_effect(const struct code *code)
{
    bool is_thumb = code->trap->kind != TRAP_A32;
    struct step step = decode_step(code, is_thumb);
    const struct arm_instruction *it = &step.instruction;
    struct frame_effect effect = { .kind = it->size ? EFFECT_OTHER : EFFECT_UNKNOWN,
                                   .size = it->size,
                                   .is_conditional = it->condition != CONDITION_ALWAYS };
    if (it->op >= OP_BRANCH && it->op <= OP_BRANCH_IF_NONZERO) {
        effect.kind = it->op == OP_BRANCH ? EFFECT_JUMP : EFFECT_BRANCH;
        effect.target = it->value | is_thumb;
    } else if (it->op == OP_CALL || it->op == OP_CALL_REGISTER) {
        effect.kind = EFFECT_CALL;
        effect.target = it->op == OP_CALL ? it->value : 0;
    } else if (it->op == OP_INDIRECT_JUMP) {
        effect.kind = is_return(&step) ? EFFECT_RETURN : EFFECT_COMPUTED_JUMP;
    } else if (it->op == OP_IF_THEN) {
        effect.predicates = (uint8_t)arm_it_block_length(it);
    } else if (it->op == OP_IN_PLACE && is_table_branch(&step, is_thumb)) {
        effect.kind = EFFECT_COMPUTED_JUMP;
    } else if (it->size) {
        describe_data(&step, is_thumb, &effect);
    }
    return effect;
}
