#include "stub/session/jump_order.h"

#include "dwarf/module/symbols.h"
#include "dwarf/unwind/extent.h"
#include "dwarf/where/code_map.h"
#include "dwarf/where/habits.h"
#include "protocol/agent/opcodes.h"

enum {
    SAVED_REGISTERS_MAX_SIZE = 255,
};

/* Has it collect the return address, and the caller's registers that the frame keeps. Even the
 * innermost frame is not made without those, and a copy costs less than reading them later. */
static bool collect_caller(struct order *order, struct frame_extent extent)
{
    const struct reg *base = reg_by_dwarf(order->layout, extent.base);
    if (!base || extent.saved_size < 0 || extent.saved_size > SAVED_REGISTERS_MAX_SIZE)
        return false;
    /* The tables of vfork say that its return address is in a register, even once it is back. */
    extent.saved_size = extent.saved_size ?: (int64_t)arch_pushed_size(order->layout->arch);
    uint8_t code[] = { AGENT_REG,
                       0,
                       (uint8_t)base->number,
                       AGENT_CONST64,
                       [12] = AGENT_ADD,
                       AGENT_TRACE_QUICK,
                       (uint8_t)extent.saved_size,
                       AGENT_END };
    store_le(code + 4, sizeof(uint64_t),
             __builtin_bswap64((uint64_t)(extent.cfa_offset - extent.saved_size)));
    if (extent.saved_size)
        memcpy(programs_extend(&order->collection, sizeof code), code, sizeof code);
    return true;
}

/* A variable of a file that cannot be unloaded meanwhile. One that fills a page might be protected
 * later, but a smaller one only together with its neighbours. */
static bool is_always_there(struct program *program, struct module *own, struct fixed_read read)
{
    struct module *module = modules_find(program->modules, read.address);
    if (module != own && module != modules_at(program->modules, 0))
        return false;
    const struct symbol *symbol = symbol_at(module, read.address);
    const struct procfs_mapping *mapping =
        procfs_find_mapping(&program->snapshot.maps, read.address);
    return symbol && symbol->type == STT_OBJECT && symbol->size < (uint64_t)getpagesize() &&
           read.address + read.size <= symbol->address + symbol->size && mapping &&
           mapping->readable && read.address + read.size <= mapping->end;
}

static struct foresight foresight_at(const struct where_place *place)
{
    if (code_faults_on_purpose(place->module, place->address))
        return (struct foresight){ .count = 0 };
    struct span ahead = { place->address, place->address + FORESIGHT_CODE_SIZE };
    return foresee(module_arch(place->module), code_in(place->module, ahead));
}

struct order jump_order(struct program *program, const struct where_place *place,
                        const struct hook_code *code, enum gate *gate)
{
    struct frame_extent extent = frame_extent_at(place->module, place->address);
    struct order order = {
        place->address,
        code->kind,
        .layout = reg_layout_baseline(program->view->arch),
        .is_metered = code->is_metered && code->conditions.size,
        .sure = { ARRAY_OF(struct fixed_read), extent.base, .frame_end = extent.cfa_offset },
        .semaphore = place->semaphore,
    };
    if (code->conditions.size)
        order.sure.foresight = foresight_at(place);
    buffer_add(&order.conditions, code->conditions.data, code->conditions.size);
    buffer_add(&order.collection, code->collection.data, code->collection.size);
    bool has_caller = collect_caller(&order, extent) || !code->needs_caller;
    *gate = code->runs_on && has_caller ? GATE_RECORDS : GATE_WAITS;

    AUTO_ARRAY UT_array reads = ARRAY_OF(struct fixed_read);
    order_list_fixed_reads(&order, &reads);
    ARRAY_EACH(const struct fixed_read, read, &reads) {
        if (is_always_there(program, place->module, *read))
            utarray_push_back(&order.sure.fixed, read);
    }
    return order;
}
