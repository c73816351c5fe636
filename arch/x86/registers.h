/* The register layouts of x86-64 and i386. */
#pragma once

#include "arch/registers.h"

enum xsave_component {
    XSAVE_X87,
    XSAVE_SSE,
    XSAVE_AVX,
    XSAVE_MPX_BOUNDS,
    XSAVE_MPX_CONTROL,
    XSAVE_OPMASK,
    XSAVE_ZMM_HIGH_HALVES,
    XSAVE_ZMM_16_TO_31,
    XSAVE_PKRU = 9,
};

enum {
    FXSAVE_SIZE = 512,
    XSAVE_XCR0_OFFSET = 464, /* Where Linux leaves XCR0, in bytes that the processor ignores. */
    XSAVE_IN_USE_OFFSET = 512,
    XSAVE_LEGACY_SIZE = 576, /* With the header. */
};

void x86_64_describe_registers(struct reg_layout *layout);
void i386_describe_registers(struct reg_layout *layout);

/* The parts that both share, in the order in which gdb numbers them. The first adds the register
 * set that all three use. */
void x86_add_x87_registers(struct reg_layout *layout, const struct reg_feature *core);
void x86_add_sse_registers(struct reg_layout *layout);
void x86_add_xsave_registers(struct reg_layout *layout);
