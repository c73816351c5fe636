#include "dwarf/unwind/extent.h"

#include "dwarf/unwind/cfi.h"

struct frame_extent frame_extent_at(struct module *module, uint64_t address)
{
    const struct cfi_row *row = cfi_row_at(module, address);
    if (!row || row->is_damaged || row->is_signal_frame || row->cfa.kind != RULE_REGISTER ||
        row->cfa.offset < 0)
        return (struct frame_extent){ .saved_size = -1 };
    struct frame_extent extent = { row->cfa.source, .cfa_offset = row->cfa.offset };
    for (size_t i = 0; i < row->rule_count && extent.saved_size >= 0; i++) {
        const struct cfi_rule *rule = &row->rules[i];
        bool is_below = rule->offset < 0 && rule->offset > INT32_MIN;
        if (rule->kind >= RULE_EXPRESSION || (rule->kind == RULE_OFFSET && !is_below))
            extent.saved_size = -1;
        else if (rule->kind == RULE_OFFSET)
            extent.saved_size = MAX(extent.saved_size, -rule->offset);
    }
    return extent;
}
