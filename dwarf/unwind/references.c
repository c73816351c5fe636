#include "dwarf/unwind/references.h"

#include "base/slow.h"
#include "dwarf/module/memo.h"

enum {
    MAX_ENTRANCES = 256
};

/* Steps to the next section that is loaded from the file, at its unbiased address. */
static bool next_section(Elf *elf, Elf_Scn **section, struct code *contents, bool *is_code)
{
    while (elf && !slow_work_cancelled() && (*section = elf_nextscn(elf, *section))) {
        GElf_Shdr header;
        if (!gelf_getshdr(*section, &header) || !(header.sh_flags & SHF_ALLOC))
            continue;
        const Elf_Data *data = elf_rawdata(*section, NULL);
        if (!data || !data->d_buf)
            continue;
        *contents = (struct code){ header.sh_addr, data->d_buf, .size = data->d_size };
        *is_code = header.sh_flags & SHF_EXECINSTR;
        return true;
    }
    return false;
}

/* Pointers, the addends of relocations and the values of dynamic symbols are all such words. */
static bool holds_word(const struct code *contents, size_t word, uint64_t value)
{
    for (size_t at = 0; at + word <= contents->size && !slow_work_cancelled(); at += word) {
        if (load_le(contents->bytes + at, word) == value)
            return true;
    }
    return false;
}

static bool file_may_refer_to(struct module *module, uint64_t address)
{
    const struct arch *arch = module_arch(module);
    if (!arch || !arch->may_refer_to)
        return true;
    struct code contents;
    bool is_code, has_code = false;
    for (Elf_Scn *section = NULL;
         next_section(module_elf(module), &section, &contents, &is_code);) {
        if (is_code ? arch->may_refer_to(&contents, address)
                    : holds_word(&contents, arch->address_size, address))
            return true;
        has_code |= is_code;
    }
    return !has_code;
}

bool function_may_be_pointed_to(const struct walked_function *function)
{
    static const struct memo_kind kind = { sizeof(bool) };
    bool is_new;
    uint64_t address = function->start - module_bias(function->module);
    bool *answer = shared_record(function->module, &kind, address, &is_new);
    if (is_new)
        *answer = file_may_refer_to(function->module, address);
    return *answer;
}

/* A direct call or jump. Its first two fields let it be sorted and searched as a span. */
struct branch {
    uint64_t target; /* Without its Thumb bit. */
    uint64_t next;   /* The address after it, with its Thumb bit. */
    bool is_call;
};

struct stub {
    uint64_t address, slot;
};

/* Unbiased. */
struct branch_index {
    UT_array branches; /* struct branch, by target */
    UT_array stubs;    /* struct stub */
};

static void add_branches(const struct arch *arch, struct code code, bool is_thumb,
                         UT_array *branches)
{
    size_t stride = is_thumb ? 2 : 4;
    code.trap = arch_trap_for(arch, is_thumb);
    for (; code.size >= stride && !slow_work_cancelled();
         code.address += stride, code.bytes += stride, code.size -= stride) {
        struct frame_effect effect = arch->frame_effect(&code);
        struct branch branch = { effect.target & ~UINT64_C(1),
                                 code.address + effect.size + is_thumb,
                                 effect.kind == EFFECT_CALL };
        if (effect.target && (branch.is_call || effect.kind == EFFECT_JUMP))
            utarray_push_back(branches, &branch);
    }
}

static void add_stubs(const struct arch *arch, const struct code *code, UT_array *stubs)
{
    for (size_t at = 0; at < code->size && !slow_work_cancelled(); at += 4) {
        struct code rest = { code->address + at, code->bytes + at, .size = code->size - at };
        struct stub stub = { rest.address, arch->stub_slot(&rest) };
        if (stub.slot)
            utarray_push_back(stubs, &stub);
    }
}

static const struct branch_index *index_of(const struct arch *arch, struct module *module)
{
    static const struct memo_kind kind = { sizeof(struct branch_index) };
    bool is_new;
    struct branch_index *index = shared_record(module, &kind, 0, &is_new);
    if (!is_new)
        return index;
    shared_init_array(module, &index->branches, sizeof(struct branch));
    shared_init_array(module, &index->stubs, sizeof(struct stub));
    struct code code;
    bool is_code;
    for (Elf_Scn *section = NULL; next_section(module_elf(module), &section, &code, &is_code);) {
        if (!is_code)
            continue;
        add_stubs(arch, &code, &index->stubs);
        add_branches(arch, code, false, &index->branches);
        if (arch->has_thumb_bit)
            add_branches(arch, code, true, &index->branches);
    }
    spans_sort(&index->branches);
    return index;
}

/* The function that is sought, and then those that jump to it. */
struct search {
    struct modules *modules;
    uint64_t entrances[MAX_ENTRANCES];
    size_t count;
    UT_array *callers;
};

static void add_entrance(struct search *search, uint64_t address)
{
    for (size_t i = 0; i < search->count; i++) {
        if (search->entrances[i] == address)
            return;
    }
    if (search->count < MAX_ENTRANCES)
        search->entrances[search->count++] = address;
}

static void take_branches(struct search *search, const UT_array *branches, uint64_t bias,
                          uint64_t target, bool is_by_tail_call)
{
    for (size_t i = spans_rank(branches, target - 1); i < utarray_len(branches); i++) {
        const struct branch *branch = ARRAY_AT(struct branch, branches, i);
        if (branch->target != target)
            break;
        uint64_t next = bias + branch->next;
        const struct walked_function *function = walk_function(search->modules, next - 2);
        if (function && function->is_thumb != (next & 1))
            continue; /* It was decoded in the wrong instruction set. */
        if (branch->is_call)
            utarray_push_back(search->callers, (&(struct caller){ next, is_by_tail_call }));
        else if (function)
            add_entrance(search, function->start);
    }
}

static void search_module(struct search *search, struct module *module, size_t entrance)
{
    struct view *view = modules_view(search->modules);
    const struct branch_index *index = index_of(view->arch, module);
    uint64_t target = search->entrances[entrance], bias = module_bias(module), bound;
    take_branches(search, &index->branches, bias, target - bias, entrance > 0);
    ARRAY_EACH(const struct stub, stub, &index->stubs) {
        if (view_read_word(view, bias + stub->slot, &bound) && (bound & ~UINT64_C(1)) == target)
            take_branches(search, &index->branches, bias, stub->address, entrance > 0);
    }
}

void function_find_callers(struct modules *modules, const struct walked_function *function,
                           UT_array *callers)
{
    struct search search = { modules, { function->start }, 1, callers };
    for (size_t entrance = 0; entrance < search.count; entrance++) {
        for (size_t i = 0; i < modules_count(modules); i++)
            search_module(&search, modules_at(modules, i), entrance);
    }
}
