#include "dwarf/unwind/handlers.h"

#include <dwarf.h>

bool handlers_landing_pads(struct module *module, const struct cfi_entry *entry, UT_array *pads)
{
    uint64_t address;
    bool is_readable = cfi_find_handlers(entry, &address);
    if (!is_readable || !address)
        return is_readable;
    size_t size = 0;
    const uint8_t *bytes = module_file_bytes(module, address, &size);
    struct reader table = reader_of(bytes, size);

    uint64_t base = entry->start;
    uint8_t encoding = read_byte(&table);
    if (encoding != DW_EH_PE_omit)
        base = entry->bias +
               cfi_read_pointer(&table, encoding, entry->address_size, address + 1 - entry->bias);
    if (read_byte(&table) != DW_EH_PE_omit)
        read_uleb(&table); /* Where the types are. */

    encoding = read_byte(&table);
    struct reader calls = read_part(&table, read_uleb(&table));
    while (reader_left(&calls) && !calls.failed) {
        uint64_t start = cfi_read_number(&calls, encoding, entry->address_size);
        cfi_read_number(&calls, encoding, entry->address_size); /* The length. */
        uint64_t pad = base + cfi_read_number(&calls, encoding, entry->address_size);
        read_uleb(&calls); /* The action. */
        /* Where a function is in several pieces, the table of one runs on into the next's. */
        if (start >= entry->end - entry->start)
            return false;
        if (pad != base)
            utarray_push_back(pads, &pad);
    }
    return !calls.failed;
}
