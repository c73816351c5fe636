/* A processor's registers, and one thread's values for them.
 *
 * One table serves the remote protocol, target descriptions, cores and the unwinder. Values are
 * kept as the kernel's register sets, which ptrace and core files lay out alike. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/containers.h"

struct arch;
struct reg;

enum {
    NO_DWARF_NUMBER = -1,
    REG_MAX_SIZE = 256, /* An SVE vector at its longest. */
    REGSET_GENERAL = 0, /* NT_PRSTATUS comes first in every layout. */
    REGSET_MAX_COUNT = 6,
    XSAVE_COMPONENT_COUNT = 10,
};

/* For a register whose value is more than bytes at an offset in its register set. */
struct reg_codec {
    void (*read)(const struct reg *reg, const uint8_t *regset, uint8_t *value);
    void (*write)(const struct reg *reg, uint8_t *regset, const uint8_t *value);
};

/* What happens without a codec, for codecs to build on. */
void reg_copy_out(const struct reg *reg, const uint8_t *regset, uint8_t *value);
void reg_copy_in(const struct reg *reg, uint8_t *regset, const uint8_t *value);

/* A <feature> of the target description. */
struct reg_feature {
    const char *name;
    const char *types; /* XML that defines the types that its registers name, or NULL. */
};

/* Members of a <flags> type. */
#define TDESC_FIELD(name, low, high) \
    "<field name=\"" name "\" start=\"" #low "\" end=\"" #high "\"/>"
#define TDESC_FLAG(name, bit) TDESC_FIELD(name, bit, bit)

struct reg {
    char name[16];
    uint16_t size;
    const char *type;  /* In the target description. */
    const char *group; /* Likewise; may be NULL. */
    int16_t dwarf;     /* Later registers with the same number hold its higher bytes. */
    bool callee_saved;

    uint8_t regset; /* Index into the layout's regsets. */
    uint32_t regset_offset;
    uint16_t stored_size; /* Bytes in the register set, where fewer than `size`; else 0. */
    const struct reg_codec *codec;
    uint16_t component; /* For the codec. */

    /* Set by reg_layout_add. */
    const struct reg_feature *feature;
    unsigned number; /* In the remote protocol. */
};

struct regset {
    unsigned note; /* NT_PRSTATUS and the like. */
    size_t size;
    size_t least_size; /* Less than `size` where the kernel may give fewer bytes. */
};

/* What differs between processors of one architecture. All zero is the baseline. It is compared
 * as bytes, so it must have no padding. */
struct cpu {
    uint64_t xcr0;       /* x86: the enabled xsave components; 0 for an fxsave area alone. */
    uint32_t xsave_size; /* Including components that dwstub does not know. */
    uint32_t xsave_offsets[XSAVE_COMPONENT_COUNT];
    uint16_t sve_size; /* AArch64: the bytes in an SVE vector; 0 without SVE. */
    uint16_t has_pointer_authentication;
};

struct reg_layout {
    const struct arch *arch;
    struct cpu cpu;
    UT_array regs;          /* struct reg, by number */
    unsigned classic_count; /* The registers that gdb assumes without a target description. */
    struct regset regsets[REGSET_MAX_COUNT];
    unsigned regset_count;
    const struct reg *pc, *sp, *fp;
    struct reg_layout *next;
};

/* The layout for such a processor. It lives as long as dwstub. Safe on any thread. */
const struct reg_layout *reg_layout_get(const struct arch *arch, const struct cpu *cpu);

/* That of the baseline processor, for code that has no thread to ask. */
static inline const struct reg_layout *reg_layout_baseline(const struct arch *arch)
{
    return reg_layout_get(arch, &(struct cpu){ 0 });
}

/* Each gives NULL where there is no such register. */
const struct reg *reg_by_number(const struct reg_layout *layout, uint64_t number);
const struct reg *reg_by_name(const struct reg_layout *layout, const char *name);
const struct reg *reg_by_dwarf(const struct reg_layout *layout, unsigned dwarf);

/* For an architecture's describe_registers. The first returns the new set's index. */
uint8_t reg_layout_add_regset(struct reg_layout *layout, unsigned note, size_t size);
void reg_layout_add(struct reg_layout *layout, const struct reg_feature *feature, struct reg reg);

/* Adds `count` registers like `first`, whose name is a printf format for the index, from
 * `first_index` on. Offsets advance by `stride`, and DWARF numbers by one. */
void reg_layout_add_series(struct reg_layout *layout, const struct reg_feature *feature,
                           struct reg first, unsigned first_index, unsigned count, unsigned stride);

/* One thread's registers. Start with { .layout = layout }. */
struct regfile {
    const struct reg_layout *layout;
    uint8_t *images[REGSET_MAX_COUNT];
    unsigned loaded; /* A bit for each register set. */
    unsigned dirty;  /* Those written to. */

    /* Of a thread that was left asleep, a bit for each register that only a stop would give. The
     * last bit stands for all the higher numbers too. */
    uint64_t withheld;

    /* Fills in a register set on first use. NULL where all that is known has been supplied. */
    bool (*fetch)(struct regfile *file, unsigned regset, uint8_t *image);
};

/* Supplies the register set that `note` names; false if the layout has none or it is too short. */
bool regfile_supply(struct regfile *file, unsigned note, const void *image, size_t size);

/* The bytes of a register set, fetched if need be; NULL if it is unavailable. */
uint8_t *regfile_image(struct regfile *file, unsigned regset);

/* Each moves reg->size bytes, and is false if the register is unavailable. */
bool regfile_read(struct regfile *file, const struct reg *reg, void *value);
bool regfile_write(struct regfile *file, const struct reg *reg, const void *value);

/* The same for a register's low eight bytes, as a number. */
bool regfile_get(struct regfile *file, const struct reg *reg, uint64_t *value);
bool regfile_set(struct regfile *file, const struct reg *reg, uint64_t value);

/* Reads a DWARF register at its full width, such as xmm0 with its ymm and zmm parts. Returns the
 * size, or 0 if it is unknown or unavailable. */
size_t regfile_read_dwarf(struct regfile *file, unsigned dwarf, uint8_t value[REG_MAX_SIZE]);

/* A copy of the register sets that are loaded, which fetches no others. */
struct regfile regfile_copy(const struct regfile *file);

void regfile_free(struct regfile *file);

#define AUTO_REGFILE CLEANUP(regfile_free)
