/* What can be proved about tail calls, which leave no trace on the stack. */

#include "base/alloc.h"
#include "base/path.h"
#include "dwarf/module/memo.h"
#include "dwarf/source/die.h"
#include "dwarf/unwind/callsite.h"

struct edge {
    size_t from, to;
    uint64_t return_pc;
};

/* The functions that tail calls can reach from the first one. */
struct graph {
    const struct function *functions[TAIL_GRAPH_MAX_FUNCTIONS];
    size_t count;
    UT_array edges; /* struct edge, by `from` */
};

static size_t node_index(const struct graph *graph, const struct function *function)
{
    size_t index = 0;
    while (index < graph->count && graph->functions[index] != function)
        index++;
    return index;
}

static bool is_c_library(const struct module *module)
{
    return module && path_is_c_library(module_path(module));
}

/* Parts of the C library whose jumps cannot be followed, but are known to stay inside it: its
 * assembly code, which lists none, and stdio, with its tables of functions. */
static bool stays_in_c_library(const struct function *function)
{
    Dwarf_Die die = function->die;
    return is_c_library(function->module) &&
           (die_language(&die) == DW_LANG_Mips_Assembler ||
            strstr(die_declared_position(function->module, &die).file ?: "", "io/"));
}

static bool add_edge(struct graph *graph, struct modules *modules, size_t from,
                     const struct call_site *site)
{
    uint64_t address;
    bool is_ifunc;
    if (!call_site_target(modules, site, &address, &is_ifunc))
        return false;
    if (is_ifunc) /* Its string and maths functions. */
        return is_c_library(modules_find(modules, address));
    const struct function *callee = function_at(modules, address);
    struct edge edge = { from, node_index(graph, callee), site->return_pc };
    if (!callee || edge.to == TAIL_GRAPH_MAX_FUNCTIONS)
        return false;
    if (edge.to == graph->count)
        graph->functions[graph->count++] = callee;
    utarray_push_back(&graph->edges, &edge);
    return true;
}

/* Explores from `start`, but not past `goal`, which may be NULL. False where a tail call may go
 * anywhere. */
static bool explore(struct graph *graph, struct modules *modules, const struct function *start,
                    const struct function *goal)
{
    graph->functions[graph->count++] = start;
    for (size_t i = 0; i < graph->count; i++) {
        const struct function *function = graph->functions[i];
        if (function == goal)
            continue;
        Dwarf_Die die = function->die;
        bool is_foreign =
            function->module != start->module && (!goal || function->module != goal->module);
        bool is_trusted = (is_foreign || die_language(&die) == DW_LANG_Mips_Assembler) &&
                          stays_in_c_library(function);
        if (!function->lists_all_tail_calls && !is_trusted)
            return false;
        for (size_t j = 0; j < function->site_count; j++) {
            const struct call_site *site = &function->sites[j];
            if (site->is_tail_call && (site->is_direct || !is_trusted) &&
                !add_edge(graph, modules, i, site))
                return false;
        }
    }
    return true;
}

static void graph_free(struct graph *graph)
{
    array_free(&graph->edges);
}

bool function_may_reenter(struct modules *modules, const struct function *function)
{
    static const struct memo_kind kind = { sizeof(bool) };
    bool is_new;
    bool *may_reenter = memo_record(function->module, &kind, function->entry, &is_new);
    if (is_new) {
        CLEANUP(graph_free) struct graph graph = { .edges = ARRAY_OF(struct edge) };
        *may_reenter = !explore(&graph, modules, function, NULL);
        ARRAY_EACH(struct edge, edge, &graph.edges)
            *may_reenter |= edge->to == 0;
    }
    return *may_reenter;
}

/* Finds for each function an edge by which the first one reaches it without `avoided`, or NULL. */
static void reach(const struct graph *graph, const struct edge *avoided,
                  const struct edge *reached_by[TAIL_GRAPH_MAX_FUNCTIONS])
{
    for (size_t i = 0; i < TAIL_GRAPH_MAX_FUNCTIONS; i++)
        reached_by[i] = NULL;
    for (bool grew = true; grew;) {
        grew = false;
        ARRAY_EACH(struct edge, edge, &graph->edges) {
            if (edge != avoided && (edge->from == 0 || reached_by[edge->from]) && edge->to != 0 &&
                !reached_by[edge->to]) {
                reached_by[edge->to] = edge;
                grew = true;
            }
        }
    }
}

/* A chain as addresses, which stay harmless when another module is unloaded. */
struct proof {
    uint64_t callee;
    size_t length;
    uint64_t return_pcs[TAIL_CHAIN_MAX_LENGTH];
};

/* A tail call certainly ran if there is no way to the goal without it. */
static void prove(const struct graph *graph, size_t goal, struct proof *proof)
{
    const struct edge *path[TAIL_GRAPH_MAX_FUNCTIONS];
    const struct edge *detour[TAIL_GRAPH_MAX_FUNCTIONS];
    reach(graph, NULL, path);
    for (const struct edge *edge = path[goal]; edge && proof->length < TAIL_CHAIN_MAX_LENGTH;
         edge = path[edge->from]) {
        reach(graph, edge, detour);
        if (!detour[goal])
            proof->return_pcs[proof->length++] = edge->return_pc;
    }
}

static void find_proof(struct modules *modules, const struct call_site *site,
                       const struct function *callee, struct proof *proof)
{
    *proof = (struct proof){ .callee = callee->entry };
    uint64_t address;
    bool is_ifunc;
    if (call_site_calls(modules, site, callee) ||
        !call_site_target(modules, site, &address, &is_ifunc) || is_ifunc)
        return;
    const struct function *first = function_at(modules, address);
    CLEANUP(graph_free) struct graph graph = { .edges = ARRAY_OF(struct edge) };
    if (first && explore(&graph, modules, first, callee) &&
        node_index(&graph, callee) < graph.count)
        prove(&graph, node_index(&graph, callee), proof);
}

void call_site_tail_chain(struct modules *modules, uint64_t return_pc, uint64_t callee_pc,
                          struct tail_chain *chain)
{
    static const struct memo_kind kind = { sizeof(struct proof) };
    chain->length = 0;
    const struct call_site *site = call_site_at(modules, return_pc);
    const struct function *callee =
        site && site->is_direct ? function_at(modules, callee_pc) : NULL;
    if (!callee)
        return;
    bool is_new;
    struct proof *proof = memo_record(site->module, &kind, return_pc, &is_new);
    if (is_new || proof->callee != callee->entry)
        find_proof(modules, site, callee, proof);
    if (slow_work_cancelled())
        *proof = (struct proof){ 0 };
    for (size_t i = 0; i < proof->length; i++) {
        chain->sites[chain->length] = call_site_at(modules, proof->return_pcs[i]);
        chain->length += chain->sites[chain->length] != NULL;
    }
}
