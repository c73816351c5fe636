#include "stub/patch/finder.h"

enum {
    CELL_TEST,
    CELL_AREA,
    CELL_INDEX, /* A struct eh_index that has the address, if any does. */
    CELL_HOP,
    CELL_ENTRY,
    CELL_COUNT,
    CELL_HALF,
    CELL_CODE,
    CELL_FDE,
};

enum {
    FDE_SIZE_OFFSET = 12,
    WORD_SIZE = sizeof(uint64_t),
};

struct finder {
    struct ir ir;
    struct ir_value address, answer; /* The two arguments, for both functions. */
    unsigned found, not_ours;
};

static struct ir_value argument(const struct arch *arch, unsigned index)
{
    const struct reg_layout *layout = reg_layout_baseline(arch);
    const struct reg *reg = reg_by_name(layout, syscall_abi_of(arch)->arguments[index]);
    return (struct ir_value){ IR_REGISTER, (uint64_t)reg->dwarf };
}

/* The file of a hop may have been unloaded, so the jump must still be there. */
static void search_hops(struct finder *finder, const struct area *area)
{
    struct ir *ir = &finder->ir;
    unsigned test = ir_new_label(ir), next = ir_new_label(ir), done = ir_new_label(ir);
    ir_load(ir, CELL_HOP, ir_number(area->start), offsetof(struct area_head, last_hop), WORD_SIZE);
    ir_label(ir, test);
    ir_jump_if_zero(ir, CELL_HOP, done);
    ir_load(ir, CELL_TEST, ir_cell(CELL_HOP), offsetof(struct area_hop, address), WORD_SIZE);
    ir_compute(ir, CELL_TEST, ir_cell(CELL_TEST), IR_XOR, finder->address);
    ir_jump_unless_zero(ir, CELL_TEST, next);

    ir_compute(ir, CELL_INDEX, ir_cell(CELL_HOP), IR_ADD,
               ir_number(offsetof(struct area_hop, index)));
    ir_load(ir, CELL_CODE, finder->address, 0, sizeof(uint32_t));
    ir_load(ir, CELL_TEST, ir_cell(CELL_HOP), offsetof(struct area_hop, first_bytes),
            sizeof(uint32_t));
    ir_compute(ir, CELL_TEST, ir_cell(CELL_TEST), IR_XOR, ir_cell(CELL_CODE));
    ir_jump_if_zero(ir, CELL_TEST, finder->found);

    ir_label(ir, next);
    ir_load(ir, CELL_HOP, ir_cell(CELL_HOP), offsetof(struct area_hop, earlier), WORD_SIZE);
    ir_jump(ir, test);
    ir_label(ir, done);
}

/* What is added next runs with CELL_AREA and CELL_INDEX set. */
static struct finder begin(const struct areas *areas, const struct arch *arch)
{
    struct finder finder = { ir_empty(), argument(arch, 0), .answer = argument(arch, 1) };
    struct ir *ir = &finder.ir;
    finder.found = ir_new_label(ir);
    finder.not_ours = ir_new_label(ir);
    for (const struct area *area = areas->first; area; area = area->later) {
        ir_move(ir, CELL_AREA, ir_number(area->start));
        ir_move(ir, CELL_INDEX, ir_number(area->start + offsetof(struct area_head, index)));
        ir_compute(ir, CELL_TEST, finder.address, IR_SUBTRACT, ir_number(area->start));
        ir_load(ir, CELL_COUNT, ir_number(area->start), offsetof(struct area_head, used),
                WORD_SIZE);
        ir_compute(ir, CELL_TEST, ir_cell(CELL_TEST), IR_LESS_UNSIGNED, ir_cell(CELL_COUNT));
        ir_jump_unless_zero(ir, CELL_TEST, finder.found);
        search_hops(&finder, area);
    }
    ir_jump(ir, finder.not_ours);
    ir_label(ir, finder.found);
    return finder;
}

/* Both functions fill in words, through their second argument. */
static struct ir answer(struct finder *finder, const struct ir_value *words, size_t count,
                        struct ir_value result)
{
    for (size_t i = 0; i < count; i++)
        ir_store(&finder->ir, finder->answer, i * WORD_SIZE, WORD_SIZE, words[i]);
    ir_add(&finder->ir, (struct ir_op){ IR_RETURN, .a = result });
    ir_label(&finder->ir, finder->not_ours);
    return finder->ir;
}

struct ir finder_of_objects(const struct areas *areas, const struct arch *arch)
{
    struct finder finder = begin(areas, arch);
    ir_compute(&finder.ir, CELL_TEST, finder.address, IR_ADD, ir_number(1));
    ir_compute(&finder.ir, CELL_AREA, ir_cell(CELL_AREA), IR_ADD,
               ir_number(offsetof(struct area_head, link_map)));
    /* struct dl_find_object: flags, the start and the end, the link map, the index. */
    const struct ir_value words[] = { ir_number(0), finder.address, ir_cell(CELL_TEST),
                                      ir_cell(CELL_AREA), ir_cell(CELL_INDEX) };
    return answer(&finder, words, COUNT_OF(words), ir_number(0));
}

/* The address that a field of the entry at the cell `entry` stands for. */
static void load_from_entry(struct ir *ir, unsigned to, unsigned entry, size_t offset)
{
    ir_load(ir, to, ir_cell(entry), offset, sizeof(int32_t));
    ir_compute(ir, to, ir_cell(to), IR_SHIFT_LEFT, ir_number(32));
    ir_compute(ir, to, ir_cell(to), IR_SHIFT_RIGHT_SIGNED, ir_number(32));
    ir_compute(ir, to, ir_cell(to), IR_ADD, ir_cell(CELL_INDEX));
}

/* Leaves CELL_ENTRY at the last whose code is not past the address, or else at the first. */
static void search_index(struct finder *finder)
{
    struct ir *ir = &finder->ir;
    unsigned halve = ir_new_label(ir), done = ir_new_label(ir);
    ir_compute(ir, CELL_ENTRY, ir_cell(CELL_INDEX), IR_ADD, ir_number(sizeof(struct eh_index)));
    ir_load(ir, CELL_COUNT, ir_cell(CELL_INDEX), offsetof(struct eh_index, count),
            sizeof(uint32_t));
    ir_label(ir, halve);
    ir_compute(ir, CELL_HALF, ir_cell(CELL_COUNT), IR_SHIFT_RIGHT_UNSIGNED, ir_number(1));
    ir_jump_if_zero(ir, CELL_HALF, done);
    ir_compute(ir, CELL_COUNT, ir_cell(CELL_COUNT), IR_SUBTRACT, ir_cell(CELL_HALF));
    ir_compute(ir, CELL_HALF, ir_cell(CELL_HALF), IR_MULTIPLY,
               ir_number(sizeof(struct eh_index_entry)));
    ir_compute(ir, CELL_HALF, ir_cell(CELL_HALF), IR_ADD, ir_cell(CELL_ENTRY));
    load_from_entry(ir, CELL_CODE, CELL_HALF, offsetof(struct eh_index_entry, code));
    ir_compute(ir, CELL_TEST, finder->address, IR_LESS_UNSIGNED, ir_cell(CELL_CODE));
    ir_jump_unless_zero(ir, CELL_TEST, halve);
    ir_move(ir, CELL_ENTRY, ir_cell(CELL_HALF));
    ir_jump(ir, halve);
    ir_label(ir, done);
}

struct ir finder_of_frames(const struct areas *areas, const struct arch *arch)
{
    struct finder finder = begin(areas, arch);
    struct ir *ir = &finder.ir;
    search_index(&finder);
    load_from_entry(ir, CELL_CODE, CELL_ENTRY, offsetof(struct eh_index_entry, code));
    load_from_entry(ir, CELL_FDE, CELL_ENTRY, offsetof(struct eh_index_entry, fde));
    ir_load(ir, CELL_COUNT, ir_cell(CELL_FDE), FDE_SIZE_OFFSET, sizeof(uint32_t));
    ir_compute(ir, CELL_TEST, finder.address, IR_SUBTRACT, ir_cell(CELL_CODE));
    ir_compute(ir, CELL_TEST, ir_cell(CELL_TEST), IR_LESS_UNSIGNED, ir_cell(CELL_COUNT));
    ir_jump_if_zero(ir, CELL_TEST, finder.not_ours);
    /* struct dwarf_eh_bases: those of text and data, which no table here uses, and the function. */
    const struct ir_value words[] = { ir_number(0), ir_number(0), ir_cell(CELL_CODE) };
    return answer(&finder, words, COUNT_OF(words), ir_cell(CELL_FDE));
}
