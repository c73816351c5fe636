#include "dwarf/where/habits.h"

#include <fnmatch.h>

#include "dwarf/module/symbols.h"
#include "dwarf/source/die.h"
#include "dwarf/source/units.h"
#include "dwarf/where/code_map.h"
#include "dwarf/where/entrances.h"

enum {
    GO_CHECK_MAX_OFFSET = 24
};

/* Go leaves a fixed reserve below a function that has checked its stack. Chains of its runtime's
 * functions that do not check may use that up, and leave no room for a trampoline's frame. */
static bool may_lack_go_stack(struct module *module, const struct code *function)
{
    static const char *const packages[] = { "runtime", "syscall.", "internal/", "sync" };
    for (size_t at = 0, size = 1; size && at < MIN(function->size, GO_CHECK_MAX_OFFSET);
         at += size) {
        struct window_traits traits = module_arch(module)->windows->traits(function, at);
        if (traits.checks_go_stack)
            return false;
        size = traits.size;
    }
    const struct symbol *symbol = symbol_at(module, function->address);
    for (size_t i = 0; symbol && i < COUNT_OF(packages); i++)
        if (strncmp(symbol->name, packages[i], strlen(packages[i])) == 0)
            return true;
    return !symbol;
}

/* OCaml 5 runs on small stacks in the heap, and OCaml 4 turns an overflow into an exception only if
 * the PC is in its own code. That is its modules, generated helpers, and the runtime's assembly. */
static bool runs_on_ocaml_stack(struct module *module, uint64_t address)
{
    static const char *const patterns[] = { "caml[A-Z]*",    "caml_curry*",     "caml_apply[0-9]*",
                                            "caml_tuplify*", "caml_send[0-9]*", "caml_program" };
    const struct symbol *symbol = symbol_at(module, address);
    if (!symbol || strncmp(symbol->name, "caml", strlen("caml")) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], symbol->name, 0) == 0)
            return true;
    const struct symbol *start = symbol_named(module, "caml_system__code_begin"),
                        *end = symbol_named(module, "caml_system__code_end");
    return start && end && span_holds((struct span){ start->address, end->address }, address);
}

static bool always(struct module *module UNUSED, const struct code *function UNUSED)
{
    return true;
}

static bool is_compiled_by_mono(struct module *module, uint64_t address UNUSED)
{
    return symbol_named(module, "mono_aot_file_info");
}

/* Unlike libgcc, libunwind cannot be told of a trampoline's frame. */
static bool throws_at_faults_by_libunwind(struct module *module, uint64_t address)
{
    Dwarf_Die unit;
    struct code names = code_in(module, module_section_span(module, ".dynstr"));
    return names.size && memmem(names.bytes, names.size, "libunwind.so", strlen("libunwind.so")) &&
           unit_at(module, address, &unit) && die_producer_has(&unit, "-fnon-call-exceptions");
}

const struct habits *habits_at(struct module *module, uint64_t address)
{
    static const struct habits all[] = {
        { code_is_go, .faults_on_purpose = true, .preempts_anywhere = true, may_lack_go_stack,
          "this part of Go's runtime may have no stack to spare" },
        { runs_on_ocaml_stack, .may_lack_stack = always, "OCaml code may have no stack to spare" },
        { is_compiled_by_mono, .faults_on_purpose = true },
        { throws_at_faults_by_libunwind, .faults_on_purpose = true },
        { .holds = NULL },
    };
    const struct habits *habits = all;
    while (habits->holds && !habits->holds(module, address))
        habits++;
    return habits;
}

bool code_faults_on_purpose(struct module *module, uint64_t address)
{
    struct entrances *entrances = entrances_of(module);
    struct span function = code_function_around(module, address);
    if (!entrances || habits_at(module, address)->faults_on_purpose)
        return true;
    entrances_survey(entrances, (struct span){ address, address + 1 });
    return bitset_has_any(&entrances->watched, function.start, function.end - function.start);
}
