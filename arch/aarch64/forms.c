/* The architecture gains instructions every year, and some read the PC. So this lists the classes
 * of encodings that are known, and the gaps between them run in place. */
#include "arch/aarch64/forms.h"

#include <stddef.h>

#include "base/macros.h"

/* The first match counts. */
static const struct {
    uint32_t mask, bits;
    enum form form;
} forms[] = {
    /* Branches. */
    { 0x7c000000, 0x14000000, FORM_B },
    { 0xff000000, 0x54000000, FORM_B_COND },
    { 0x7e000000, 0x34000000, FORM_CBZ },
    { 0x7e000000, 0x36000000, FORM_TBZ },
    { 0x7e000000, 0x74000000, FORM_CB },
    { 0xfffffc1f, 0xd63f0000, FORM_BLR },
    { 0xfefff800, 0xd63f0800, FORM_SIGNED_CALL },
    { 0xfffffc1f, 0xd61f0000, FORM_INDIRECT_JUMP },   /* br */
    { 0xfefff800, 0xd61f0800, FORM_INDIRECT_JUMP },   /* braa, brab */
    { 0xfffffc1f, 0xd65f0000, FORM_RETURN },          /* ret */
    { 0xfffffbff, 0xd65f0bff, FORM_RETURN },          /* retaa, retab */
    { 0xfffffbe0, 0xd65f0be0, FORM_RETURN_IN_PLACE }, /* retaasppcr, retabsppcr */
    { 0xffc0001f, 0x5500001f, FORM_RETURN_IN_PLACE }, /* retaasppc, retabsppc */

    /* System instructions. Hints are listed one by one: any other may have gained a meaning, as
     * pacm did, which acts on the very next instruction. */
    { 0xffe0001f, 0xd4000001, FORM_SVC },
    { 0xffffff1f, 0xd503201f, FORM_ANYWHERE }, /* nop, yield, wfe, wfi, sev, sevl, dgh, xpaclri */
    { 0xffffff3f, 0xd503211f, FORM_ANYWHERE }, /* pacia1716 and its kin */
    { 0xffffff9f, 0xd503221f, FORM_ANYWHERE }, /* esb, psb, tsb, gcsb */
    { 0xffffffbf, 0xd503229f, FORM_ANYWHERE }, /* csdb, clrbhb */
    { 0xffffff1f, 0xd503231f, FORM_ANYWHERE }, /* paciasp and its kin, unless pacm came before */
    { 0xffffff3f, 0xd503241f, FORM_ANYWHERE }, /* bti */
    { 0xffffffff, 0xd503251f, FORM_ANYWHERE }, /* chkfeat */
    { 0xfffff0ff, 0xd503305f, FORM_ANYWHERE }, /* clrex */
    { 0xfffff09f, 0xd503309f, FORM_ANYWHERE }, /* dsb, dmb, isb, sb */
    { 0xfff8f01f, 0xd500401f, FORM_ANYWHERE }, /* msr of a constant, smstart, cfinv */
    { 0xffd00000, 0xd5100000, FORM_ANYWHERE }, /* mrs, msr */
    { 0xffffff00, 0xd50b7700, FORM_IN_PLACE }, /* Changes of the guarded control stack. */
    { 0xfffff000, 0xd50b7000, FORM_ANYWHERE }, /* dc, ic */

    /* Arithmetic with a constant. The gap after extr holds autiasppc, which reads the PC. */
    { 0x1f000000, 0x10000000, FORM_ADR },
    { 0x1f000000, 0x11000000, FORM_ANYWHERE }, /* add, sub, addg, smax */
    { 0x1f000000, 0x12000000, FORM_ANYWHERE }, /* and, orr, movz, movk */
    { 0x1f800000, 0x13000000, FORM_ANYWHERE }, /* Bit fields. */
    { 0x7fa00000, 0x13800000, FORM_ANYWHERE }, /* extr */

    /* Arithmetic on registers. The gap after xpac holds paciasppc, which reads the PC. */
    { 0x1e000000, 0x0a000000, FORM_ANYWHERE }, /* and, orr, add, sub */
    { 0x1fe00000, 0x1a000000, FORM_ANYWHERE }, /* adc, rmif, setf */
    { 0x1fe00000, 0x1a400000, FORM_ANYWHERE }, /* ccmp */
    { 0x1fe00000, 0x1a800000, FORM_ANYWHERE }, /* csel */
    { 0x5fe00000, 0x1ac00000, FORM_ANYWHERE }, /* udiv, lslv, crc32 */
    { 0x7fffc000, 0x5ac00000, FORM_ANYWHERE }, /* rev, clz, abs */
    { 0xffffc000, 0xdac10000, FORM_ANYWHERE }, /* pacia, autia */
    { 0xfffffbe0, 0xdac143e0, FORM_ANYWHERE }, /* xpac */
    { 0x1f000000, 0x1b000000, FORM_ANYWHERE }, /* madd, umulh */

    /* Loads and stores. The copies and fills of FEAT_MOPS are left out: they come in threes, and
     * the kernel restarts the second or third by moving the PC back to the first. */
    { 0xbf000000, 0x18000000, FORM_LDR_LITERAL },
    { 0x3b000000, 0x18000000, FORM_OTHER_LITERAL },
    { 0xbfa00000, 0x08200000, FORM_ANYWHERE }, /* casp, among the exclusives' encodings. */
    { 0x3fc00000, 0x08400000, FORM_LOAD_EXCLUSIVE },
    { 0x3fc00000, 0x08000000, FORM_STORE_EXCLUSIVE },
    { 0x3f800000, 0x08800000, FORM_ANYWHERE }, /* ldar, stlr, cas */
    { 0xbe000000, 0x0c000000, FORM_ANYWHERE }, /* ld1 to ld4, st1 to st4 */
    { 0x3a000000, 0x28000000, FORM_ANYWHERE }, /* ldp, stp */
    { 0x3a000000, 0x38000000, FORM_ANYWHERE }, /* ldr, str, ldadd, swp */
    { 0x3f200c00, 0x19000000, FORM_ANYWHERE }, /* ldapur, stlur */
    { 0xff200000, 0xd9200000, FORM_ANYWHERE }, /* Memory tags. */

    /* Vectors and floating point. A movprfx must be followed by the instruction that it serves. */
    { 0xfffffc00, 0x0420bc00, FORM_IN_PLACE },
    { 0xff3ee000, 0x04102000, FORM_IN_PLACE },
    { 0x0e000000, 0x0e000000, FORM_ANYWHERE }, /* FP and SIMD */
    { 0x1e000000, 0x04000000, FORM_ANYWHERE }, /* SVE */
    { 0x9e000000, 0x80000000, FORM_ANYWHERE }, /* SME */
};

enum form aarch64_form_of(uint32_t bits)
{
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if ((bits & forms[i].mask) == forms[i].bits)
            return forms[i].form;
    }
    return FORM_IN_PLACE;
}
