/* Building and searching register layouts. */
#include <assert.h>
#include <pthread.h>
#include <stdio.h>

#include "arch/arch.h"
#include "base/alloc.h"
#include "base/macros.h"

enum {
    INDEXED_DWARF_COUNT = 128
};

/* Unwinding and a probe's hits look up registers by the dozen. */
struct indexed_layout {
    struct reg_layout layout;
    const struct reg *by_dwarf[INDEXED_DWARF_COUNT]; /* NULL means that it has to be sought. */
};

static struct reg_layout *make_layout(const struct arch *arch, const struct cpu *cpu)
{
    struct indexed_layout *indexed = NEW(struct indexed_layout);
    struct reg_layout *layout = &indexed->layout;
    layout->arch = arch;
    layout->cpu = *cpu;
    layout->regs = ARRAY_OF(struct reg);
    arch->describe_registers(layout);
    layout->pc = reg_by_name(layout, arch->pc_name);
    layout->sp = reg_by_name(layout, arch->sp_name);
    layout->fp = reg_by_name(layout, arch->fp_name);
    for (unsigned dwarf = 0; dwarf < INDEXED_DWARF_COUNT; dwarf++)
        indexed->by_dwarf[dwarf] = reg_by_dwarf(layout, dwarf);
    return layout;
}

const struct reg_layout *reg_layout_get(const struct arch *arch, const struct cpu *cpu)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct reg_layout *known;

    pthread_mutex_lock(&lock);
    struct reg_layout *layout = known;
    while (layout && (layout->arch != arch || memcmp(&layout->cpu, cpu, sizeof *cpu) != 0))
        layout = layout->next;
    if (!layout) {
        layout = make_layout(arch, cpu);
        LL_PREPEND(known, layout);
    }
    pthread_mutex_unlock(&lock);
    return layout;
}

const struct reg *reg_by_number(const struct reg_layout *layout, uint64_t number)
{
    return number < utarray_len(&layout->regs) ? ARRAY_AT(struct reg, &layout->regs, number) : NULL;
}

const struct reg *reg_by_name(const struct reg_layout *layout, const char *name)
{
    ARRAY_EACH(struct reg, reg, &layout->regs) {
        if (*reg->name == *name && strcmp(reg->name, name) == 0)
            return reg;
    }
    return NULL;
}

const struct reg *reg_by_dwarf(const struct reg_layout *layout, unsigned dwarf)
{
    const struct indexed_layout *indexed = CONTAINER_OF(layout, struct indexed_layout, layout);
    if (dwarf < INDEXED_DWARF_COUNT && indexed->by_dwarf[dwarf])
        return indexed->by_dwarf[dwarf];
    ARRAY_EACH(struct reg, reg, &layout->regs) {
        if (reg->dwarf != NO_DWARF_NUMBER && (unsigned)reg->dwarf == dwarf)
            return reg;
    }
    return NULL;
}

uint8_t reg_layout_add_regset(struct reg_layout *layout, unsigned note, size_t size)
{
    assert(layout->regset_count < REGSET_MAX_COUNT);
    layout->regsets[layout->regset_count] = (struct regset){ note, size, size };
    return (uint8_t)layout->regset_count++;
}

void reg_layout_add(struct reg_layout *layout, const struct reg_feature *feature, struct reg reg)
{
    reg.feature = feature;
    reg.number = utarray_len(&layout->regs);
    utarray_push_back(&layout->regs, &reg);
}

void reg_layout_add_series(struct reg_layout *layout, const struct reg_feature *feature,
                           struct reg first, unsigned first_index, unsigned count, unsigned stride)
{
    struct reg reg = first;
    for (unsigned i = 0; i < count; i++) {
        snprintf(reg.name, sizeof reg.name, first.name, first_index + i);
        reg_layout_add(layout, feature, reg);
        reg.regset_offset += stride;
        if (reg.dwarf != NO_DWARF_NUMBER)
            reg.dwarf++;
    }
}
