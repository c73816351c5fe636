#include "dwarf/module/binding.h"

#include "base/bytes.h"
#include "dwarf/file/relocations.h"
#include "dwarf/module/memo.h"
#include "dwarf/module/module_private.h"
#include "dwarf/process/image.h"
#include "dwarf/process/tls.h"

struct binding {
    uint64_t slot;  /* Where the library's code finds the address; 0 if it does not look. */
    uint64_t copy;  /* 0 if the executable has none. */
    uint64_t bound; /* What the slot holds: 0 until the loader has run, and then for good. */
};

/* By address, not by name: the code may use an alias, such as __environ for environ. */
static uint64_t find_slot(struct module *module, const struct symbol *symbol)
{
    struct relocations table;
    GElf_Shdr got;
    if (!elf_relocations(module_elf(module), ".dyn", &table) ||
        !elf_section(table.elf, ".got", &got))
        return 0;
    for (size_t i = 0; i < table.count; i++) {
        struct relocation relocation = elf_relocation(&table, i);
        if (relocation.field - got.sh_addr < got.sh_size && relocation.defined_as == STT_OBJECT &&
            module->bias + relocation.value == symbol->address)
            return module->bias + relocation.field;
    }
    return 0;
}

/* Only a copy relocation fills in the very object that it names. A file without sections gets the
 * benefit of the doubt. */
static bool is_copy(struct module *executable, uint64_t address)
{
    struct relocations table;
    if (!elf_relocations(module_elf(executable), ".dyn", &table))
        return true;
    for (size_t i = 0; i < table.count; i++) {
        struct relocation relocation = elf_relocation(&table, i);
        if (relocation.defined_as == STT_OBJECT && relocation.value == relocation.field &&
            executable->bias + relocation.field == address)
            return true;
    }
    return false;
}

static uint64_t find_copy(struct view *view, struct modules *modules, const struct symbol *symbol)
{
    struct image image;
    struct module *executable = modules_at(modules, 0);
    uint64_t address =
        image_at(view, executable->start, &image) ? image_symbol(&image, symbol->name, NULL) : 0;
    return address && is_copy(executable, address) ? address : 0;
}

static const struct binding *binding_of(struct view *view, struct module *module,
                                        const struct symbol *symbol)
{
    static const struct memo_kind kind = { sizeof(struct binding) };
    bool is_new;
    struct binding *binding = memo_record(module, &kind, (uintptr_t)symbol, &is_new);
    if (is_new)
        *binding = (struct binding){ .slot = find_slot(module, symbol),
                                     .copy = find_copy(view, module->set, symbol) };
    if (binding->slot && !binding->bound && !view_read_word(view, binding->slot, &binding->bound))
        binding->bound = 0;
    return binding;
}

uint64_t binding_address(struct view *view, struct module *module, const struct symbol *symbol)
{
    const struct binding *binding = binding_of(view, module, symbol);
    return binding->bound ?: binding->copy ?: symbol->address;
}

uint64_t binding_unfilled_slot(struct view *view, struct module *module,
                               const struct symbol *symbol)
{
    const struct binding *binding = binding_of(view, module, symbol);
    return binding->bound || binding->copy ? 0 : binding->slot;
}

/* Thread-local variables. */

struct tls_binding {
    uint64_t slot; /* Where the library's code finds the variable; 0 if it does not look. */
    uint32_t type; /* Of the slot's relocation. */

    enum {
        TLS_UNBOUND,
        TLS_BY_POINTER,
        TLS_IN_BLOCK,
    } kind;
    uint64_t offset; /* From the thread pointer, or in the block of the module at `bias`. */
    uint64_t bias;
};

static bool find_tls_slot(struct module *module, const char *section, uint64_t offset,
                          const struct tls_relocations *types, struct tls_binding *binding)
{
    struct relocations table;
    if (!elf_relocations(module_elf(module), section, &table))
        return false;
    for (size_t i = 0; i < table.count; i++) {
        struct relocation relocation = elf_relocation(&table, i);
        uint32_t type = relocation.type;
        if (relocation.defined_as == STT_TLS && relocation.value == offset &&
            (type == types->module_id || type == types->pointer_offset ||
             type == types->descriptor)) {
            *binding = (struct tls_binding){ module->bias + relocation.field, .type = type };
            return true;
        }
    }
    return false;
}

/* False unless the two words at `address` are a module's id and an offset in its block. */
static bool bind_to_block(struct view *view, uint64_t address, struct tls_binding *binding)
{
    uint64_t words[2];
    if (!view_read_words(view, address, words, 2) ||
        !tls_find_module(view, words[0], words[1], &binding->bias))
        return false;
    binding->kind = TLS_IN_BLOCK;
    binding->offset = words[1];
    return true;
}

/* A slot holds 0 until the loader has run. A descriptor's argument leads to an id and an offset,
 * unless the block is at a fixed distance from the thread pointer. */
static void read_tls_slot(struct view *view, struct tls_binding *binding)
{
    const struct tls_relocations *types = &view->arch->abi->tls;
    if (binding->type == types->module_id) {
        bind_to_block(view, binding->slot, binding);
        return;
    }
    bool is_descriptor = binding->type == types->descriptor;
    uint64_t skipped = is_descriptor ? types->argument_word * view->arch->address_size : 0;
    uint64_t word;
    if (!view_read_word(view, binding->slot + skipped, &word) || word == 0 ||
        (is_descriptor && bind_to_block(view, word, binding)))
        return;
    binding->kind = TLS_BY_POINTER;
    binding->offset = word;
}

struct error *binding_tls_address(struct view *view, uint64_t thread_pointer, struct module *module,
                                  uint64_t offset, uint64_t *address)
{
    static const struct memo_kind kind = { sizeof(struct tls_binding) };
    bool is_new;
    struct tls_binding *binding = memo_record(module, &kind, offset, &is_new);
    if (is_new && !find_tls_slot(module, ".dyn", offset, &view->arch->abi->tls, binding))
        find_tls_slot(module, ".plt", offset, &view->arch->abi->tls, binding);
    if (binding->slot && binding->kind == TLS_UNBOUND)
        read_tls_slot(view, binding);

    if (binding->kind == TLS_IN_BLOCK)
        return tls_address(view, thread_pointer, binding->bias, binding->offset, address);
    if (binding->kind == TLS_UNBOUND || thread_pointer == 0)
        return tls_address(view, thread_pointer, module->bias, offset, address);
    *address = low_bits(thread_pointer + binding->offset, 8U * view->arch->address_size);
    return NULL;
}
