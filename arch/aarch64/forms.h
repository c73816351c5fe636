/* The A64 encodings, sorted by how they depend on where they are. */
#pragma once

#include <stdint.h>

enum form {
    FORM_ANYWHERE,

    /* Direct branches. */
    FORM_B,      /* And bl. */
    FORM_B_COND, /* And bc.cond. */
    FORM_CBZ,    /* And cbnz. */
    FORM_TBZ,    /* And tbnz. */
    FORM_CB,     /* FEAT_CMPBR. Not emulated, since only the processor knows whether it has them. */

    FORM_BLR,
    FORM_SIGNED_CALL,
    FORM_ADR,         /* And adrp. */
    FORM_LDR_LITERAL, /* Of a w or x register. */
    FORM_OTHER_LITERAL,
    FORM_LOAD_EXCLUSIVE,
    FORM_STORE_EXCLUSIVE,

    /* After these, the encoding does not say what runs next. */
    FORM_INDIRECT_JUMP,
    FORM_RETURN,
    FORM_RETURN_IN_PLACE,
    FORM_SVC,
    FORM_IN_PLACE, /* Whatever is not known to be one of the others. */

    FORM_COUNT
};

enum form aarch64_form_of(uint32_t bits);
