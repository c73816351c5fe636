#include "arch/foresight.h"

#include "arch/window.h"

enum {
    REGISTER_COUNT = 32
};

struct forecast {
    struct foresight foresight;
    unsigned sp;
    struct foreseen values[REGISTER_COUNT]; /* Where each register points. */
    uint64_t unknown;                       /* A bit for each of which that is not known. */
};

/* Nobody has a use for what is below the stack pointer, so a store there changes nothing. */
static bool is_scratch(const struct forecast *forecast, struct foreseen address)
{
    return address.kind == FORESEEN_BY_REGISTER && address.source == forecast->sp &&
           address.offset < 0;
}

/* False if nothing after it is certain. A handler of faults may look at what was stored. */
static bool follow(struct forecast *forecast, const struct pointer_flow *flow)
{
    struct foresight *foresight = &forecast->foresight;
    bool is_access = flow->kind == POINTER_READ || flow->kind == POINTER_WRITTEN;
    bool is_known = flow->kind != POINTER_UNUSED && !(forecast->unknown >> flow->base & 1);
    struct foreseen result = { 0 };
    if (is_known) {
        result = forecast->values[flow->base];
        result.offset += flow->offset;
        forecast->values[flow->base].offset += flow->advance;
    }
    if (is_access && (!is_known || foresight->count == FORESIGHT_MAX_COUNT))
        return false;
    if (is_access && is_scratch(forecast, result)) {
        is_known = false;
    } else if (is_access) {
        foresight->accesses[foresight->count] = result;
        result = (struct foreseen){ FORESEEN_BY_WORD, (unsigned)foresight->count++, .offset = 0 };
        if (flow->kind == POINTER_WRITTEN)
            return false;
    }
    forecast->unknown |= flow->spoiled;
    if (flow->to != NO_DWARF_NUMBER) {
        forecast->values[flow->to] = result;
        forecast->unknown &= ~(UINT64_C(1) << flow->to);
        forecast->unknown |= (uint64_t)!is_known << flow->to;
    }
    return true;
}

struct foresight foresee(const struct arch *arch, struct code code)
{
    struct forecast forecast = { .sp = (unsigned)reg_layout_baseline(arch)->sp->dwarf };
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        forecast.values[i] = (struct foreseen){ FORESEEN_BY_REGISTER, .source = i };
    while (arch->windows) {
        struct pointer_flow flow = arch->windows->pointer_flow(&code);
        uint64_t distance = flow.next - code.address;
        if (!flow.size || !follow(&forecast, &flow) || !distance || distance >= code.size)
            break;
        code = (struct code){ flow.next, code.bytes + distance, .size = code.size - distance };
    }
    return forecast.foresight;
}
