#include "dwarf/module/relocated.h"

#include "base/slow.h"
#include "dwarf/file/relocations.h"
#include "dwarf/module/memo.h"

/* Its addresses are unbiased. */
struct field {
    struct span span;
    uint64_t value;
    bool adds_contents; /* The addend is in the field itself. */
};

static void read_fields(struct module *module, UT_array *fields)
{
    struct relocations table = { 0 };
    elf_relocations(module_elf(module), ".dyn", &table);
    for (size_t i = 0; i < table.count && !slow_work_cancelled(); i++) {
        struct relocation relocation = elf_relocation(&table, i);
        uint64_t start = relocation.field;
        struct field field = { { start, start + module_arch(module)->address_size },
                               relocation.value,
                               table.entries->d_type == ELF_T_REL };
        utarray_push_back(fields, &field);
    }
    spans_sort(fields);
}

static const struct field *field_at(struct module *module, uint64_t address)
{
    static const struct array_kind kind = { sizeof(struct field), read_fields };
    return spans_find(shared_array(module, &kind), address - module_bias(module));
}

bool relocated_holds(struct module *module, uint64_t address)
{
    return field_at(module, address);
}

/* Without an entry, the file is not position-independent, or has packed its relative relocations.
 * Either way the contents lack only the bias. */
uint64_t relocated_pointer(struct module *module, uint64_t address)
{
    size_t size = module_arch(module)->address_size, left;
    const uint8_t *bytes = module_file_bytes(module, address, &left);
    if (!bytes || left < size)
        return 0;
    const struct field *field = field_at(module, address);
    uint64_t value = field ? field->value : 0;
    if (!field || field->adds_contents)
        value += load_le(bytes, size);
    return value ? module_bias(module) + value : 0;
}
