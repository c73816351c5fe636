#include "arch/arm/flow.h"

#include "base/macros.h"

bool condition_holds(unsigned condition, uint64_t status)
{
    bool n = status >> 31 & 1, z = status >> 30 & 1, c = status >> 29 & 1, v = status >> 28 & 1;
    const bool even_conditions[] = { z, c, n, v, c && !z, n == v, n == v && !z };
    return condition >= CONDITION_ALWAYS || even_conditions[condition / 2] != (condition & 1);
}

/* Keeps each of `targets` that lies outside [start, end) once, after `end` itself. */
static size_t collect_exits(uint64_t start, uint64_t end, const uint64_t *targets, size_t count,
                            uint64_t *exits)
{
    size_t kept = 0;
    exits[kept++] = end;
    for (size_t i = 0; i < count; i++) {
        bool needed = targets[i] < start || targets[i] > end;
        for (size_t j = 0; j < kept; j++)
            needed = needed && exits[j] != targets[i];
        if (needed)
            exits[kept++] = targets[i];
    }
    return kept;
}

size_t exclusive_sequence_exits(const struct code *code, struct flow (*decode)(const struct code *),
                                uint64_t exits[ATOMIC_SEQUENCE_MAX_EXITS])
{
    if (decode(code).kind != FLOW_LOAD_EXCLUSIVE)
        return 0;

    uint64_t targets[ATOMIC_SEQUENCE_MAX_EXITS - 1];
    size_t target_count = 0;
    struct code rest = *code;
    bool stored = false;
    unsigned predicated = 0; /* A trap among these could be skipped, so none is an exit. */
    while (!stored || predicated > 0) {
        struct flow flow = decode(&rest);
        bool starts_over = flow.kind == FLOW_LOAD_EXCLUSIVE && rest.address != code->address;
        if (flow.shape.size == 0 || flow.kind == FLOW_LEAVES || starts_over)
            return 0;
        if (flow.kind == FLOW_BRANCH) {
            if (target_count == COUNT_OF(targets))
                return 0;
            targets[target_count++] = flow.shape.jump_target;
        }
        stored = stored || flow.kind == FLOW_STORE_EXCLUSIVE;
        predicated = predicated > 0 ? predicated - 1 : flow.shape.predicates;
        rest.address += flow.shape.size;
        rest.bytes += flow.shape.size;
        rest.size -= flow.shape.size;
    }
    return collect_exits(code->address, rest.address, targets, target_count, exits);
}
