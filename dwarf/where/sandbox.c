#include "dwarf/where/sandbox.h"

#include <sys/prctl.h>

#include "arch/syscalls.h"
#include "arch/window.h"
#include "dwarf/module/memo.h"
#include "dwarf/module/symbols.h"
#include "dwarf/where/code_map.h"

enum {
    SETUP_MAX_SIZE = 48,   /* Of the instructions that put a call's arguments in place. */
    HOIST_MAX_SIZE = 4096, /* Compilers may load a constant long before its use. */
    ANY_REGISTER = -2,
};

/* One segment of a module. */
struct search {
    struct module *module;
    bool is_executable;
    struct code code;
    const struct syscall_abi *abi;
    int first_argument; /* Its register. */
};

static UT_array loads_of(const struct search *search, struct code code, uint16_t value)
{
    UT_array loads = ARRAY_OF(struct constant_load);
    search->abi->arch->windows->find_loads(&code, value, &loads);
    return loads;
}

static bool has_load(const struct search *search, struct code code, uint16_t value, int dwarf)
{
    AUTO_ARRAY UT_array loads = loads_of(search, code, value);
    ARRAY_EACH(const struct constant_load, load, &loads) {
        if (dwarf == ANY_REGISTER || load->dwarf == dwarf)
            return true;
    }
    return false;
}

static struct code code_around(const struct search *search, const struct constant_load *load,
                               size_t reach)
{
    size_t start = load->offset - MIN(load->offset, reach);
    struct code code = search->code;
    code.bytes += start;
    code.address += start;
    code.size = MIN(code.size, load->offset + reach) - start;
    return code;
}

/* Whether the load's function has a system call. Only a likely one is decoded. */
static bool leads_to_system_call(const struct search *search, const struct constant_load *load)
{
    struct code near = code_around(search, load, HOIST_MAX_SIZE);
    const uint8_t *end = near.bytes + near.size;
    for (const uint8_t *at = near.bytes;
         (at = memmem(at, (size_t)(end - at), search->abi->instruction, search->abi->size)); at++) {
        uint64_t call = near.address + (uint64_t)(at - near.bytes);
        uint64_t address = search->code.address + load->offset;
        struct span function = code_function_around(search->module, address);
        if (function.start == function.end
                ? call - address < SETUP_MAX_SIZE
                : span_holds(function, call) &&
                      code_marks_at(search->module, function, false, call) & MARK_START)
            return true;
    }
    return false;
}

/* By itself, or through a function that is like `syscall`. */
static bool calls_seccomp(const struct search *search)
{
    AUTO_ARRAY UT_array loads = loads_of(search, search->code, search->abi->seccomp);
    ARRAY_EACH(const struct constant_load, load, &loads) {
        if (leads_to_system_call(search, load) ||
            (load->dwarf == search->first_argument && search->is_executable &&
             !code_has_function(search->module, "syscall")))
            return true;
    }
    return false;
}

/* With the option at hand, or in a `prctl` that has lost its name. */
static bool calls_prctl(const struct search *search)
{
    AUTO_ARRAY UT_array loads = loads_of(search, search->code, search->abi->prctl);
    bool has_named_prctl =
        (search->is_executable ? symbol_named : symbol_exported)(search->module, "prctl");
    bool has_own_prctl = false;
    ARRAY_EACH(const struct constant_load, load, &loads) {
        bool is_direct = !has_named_prctl && leads_to_system_call(search, load);
        if (has_load(search, code_around(search, load, is_direct ? HOIST_MAX_SIZE : SETUP_MAX_SIZE),
                     PR_SET_SECCOMP, ANY_REGISTER))
            return true;
        has_own_prctl |= is_direct;
    }
    return has_own_prctl && has_load(search, search->code, PR_SET_SECCOMP, search->first_argument);
}

/* Go passes the call's number through several functions. But even a stripped program has their
 * names. */
static bool names_seccomp_in_go(struct module *module)
{
    size_t count = 0;
    const struct symbol *symbols =
        module_section_span(module, ".go.buildinfo").end ? symbols_in_file(module, &count) : NULL;
    for (size_t i = 0; i < count; i++) {
        if (strcasestr(symbols[i].name, "seccomp"))
            return true;
    }
    return false;
}

static bool has_call(struct module *module, bool is_executable)
{
    const struct reg_layout *layout = reg_layout_baseline(module_arch(module));
    const struct syscall_abi *abi = syscall_abi_of(layout->arch);
    struct search search = { module, is_executable, .abi = abi,
                             .first_argument = reg_by_name(layout, abi->arguments[0])->dwarf };
    size_t count;
    const GElf_Phdr *segments = module_segments(module, &count);
    for (const GElf_Phdr *segment = segments; segment < segments + count; segment++) {
        uint64_t start = segment->p_vaddr + module_bias(module);
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        search.code = code_in(module, (struct span){ start, start + segment->p_filesz });
        if (search.code.size && (calls_seccomp(&search) || calls_prctl(&search)))
            return true;
    }
    return false;
}

bool module_may_sandbox_itself(struct module *module, bool is_executable)
{
    static const struct memo_kind kind = { sizeof(bool) };
    const struct arch *arch = module_arch(module);
    bool is_new, *answer = shared_record(module, &kind, is_executable, &is_new);
    if (is_new && arch && arch->windows)
        *answer = names_seccomp_in_go(module) || has_call(module, is_executable);
    return *answer;
}
