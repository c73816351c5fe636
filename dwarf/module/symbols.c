#include "dwarf/module/symbols.h"

#include "base/hash.h"
#include "base/sort.h"
#include "dwarf/module/memo.h"
#include "dwarf/module/module_private.h"
#include "dwarf/module/symbol_table.h"
#include "dwarf/process/image.h"
#include "dwarf/span.h"

enum {
    MAX_NESTED_SYMBOLS = 16, /* Labels and aliases between a symbol and an address in it. */
    NAME_KEY_BITS = 22,
};

/* Of two names for one thing, or two things with one name, the greater is shown. */
static int preference(const struct symbol *symbol)
{
    int reach = symbol->binding == STB_LOCAL ? 0 : symbol->binding == STB_WEAK ? 1 : 2;
    return (symbol->size ? 16 : 0) + (reach && symbol->name[0] != '_' ? 4 : 0) + reach;
}

static int compare_placed(const void *first, const void *second)
{
    const struct placed_symbol *a = first, *b = second;
    return COMPARE(a->span.start, b->span.start) ?: (preference(a->symbol) - preference(b->symbol)) ?: strcmp(b->symbol->name, a->symbol->name);
}

/* struct placed_symbol */
static const UT_array *by_address(struct module *module)
{
    struct symbol_table *table = symbol_table_of(module);
    if (utarray_len(&table->by_address))
        return &table->by_address;
    const uint64_t *limit = utarray_front(&table->limits);
    ARRAY_EACH(const struct symbol, symbol, &table->symbols) {
        struct placed_symbol placed = {
            { symbol->address, symbol->size ? symbol->address + symbol->size : *limit }, symbol
        };
        limit++;
        if (symbol->type != STT_TLS)
            utarray_push_back(&table->by_address, &placed);
    }
    spans_sort_by(&table->by_address, compare_placed);
    return &table->by_address;
}

const struct symbol *symbol_as_loaded(struct module *module, const struct symbol *in_file)
{
    static const struct memo_kind kind = { sizeof(struct symbol) };
    if (!in_file || in_file->type == STT_TLS || module->bias == 0)
        return in_file;
    bool is_new;
    struct symbol *symbol = memo_record(module, &kind, (uintptr_t)in_file, &is_new);
    *symbol = *in_file;
    symbol->address += module->bias;
    return symbol;
}

const struct symbol *symbol_at(struct module *module, uint64_t address)
{
    address -= module->bias;
    const UT_array *sorted = by_address(module);
    size_t rank = spans_rank(sorted, address);
    const struct symbol *unsized = NULL;
    for (size_t back = 1; back <= MIN(rank, MAX_NESTED_SYMBOLS); back++) {
        const struct placed_symbol *placed = ARRAY_AT(struct placed_symbol, sorted, rank - back);
        if (address >= placed->span.end)
            continue;
        if (placed->symbol->size)
            return symbol_as_loaded(module, placed->symbol);
        if (back == 1)
            unsized = placed->symbol;
    }
    return symbol_as_loaded(module, unsized);
}

const struct symbol *symbol_starting_at(struct module *module, uint64_t address, size_t index)
{
    const UT_array *sorted = by_address(module);
    size_t rank = spans_rank(sorted, address - module->bias);
    if (index >= rank)
        return NULL;
    const struct symbol *symbol = ARRAY_AT(struct placed_symbol, sorted, rank - 1 - index)->symbol;
    return module->bias + symbol->address == address ? symbol_as_loaded(module, symbol) : NULL;
}

uint64_t symbol_end(struct module *module, const struct symbol *symbol)
{
    if (symbol->size)
        return symbol->address + symbol->size;
    const UT_array *sorted = by_address(module);
    size_t rank = spans_rank(sorted, symbol->address - module->bias);
    uint64_t limit = ARRAY_AT(struct placed_symbol, sorted, rank - 1)->span.end;
    if (rank < utarray_len(sorted))
        limit = MIN(limit, ARRAY_AT(struct placed_symbol, sorted, rank)->span.start);
    return module->bias + limit;
}

/* Few bits, since each that the keys differ in takes time to sort. */
static uint64_t key_of_name(const char *name)
{
    return low_bits(hash_text(0, name), NAME_KEY_BITS);
}

static const UT_array *by_name(struct symbol_table *table)
{
    if (utarray_len(&table->by_name))
        return &table->by_name;
    utarray_reserve(&table->by_name, utarray_len(&table->symbols));
    ARRAY_EACH(const struct symbol, symbol, &table->symbols) {
        struct keyed entry = { key_of_name(symbol->name), utarray_len(&table->by_name) };
        utarray_push_back(&table->by_name, &entry);
    }
    sort_keyed(utarray_front(&table->by_name), utarray_len(&table->by_name));
    return &table->by_name;
}

const struct symbol *symbol_named(struct module *module, const char *name)
{
    struct symbol_table *table = symbol_table_of(module);
    const UT_array *sorted = by_name(table);
    uint64_t key = key_of_name(name);
    const struct symbol *best = NULL;
    for (size_t rank = spans_rank(sorted, key); rank > 0; rank--) {
        const struct keyed *entry = ARRAY_AT(struct keyed, sorted, rank - 1);
        if (entry->key != key)
            break;
        const struct symbol *symbol = ARRAY_AT(struct symbol, &table->symbols, entry->value);
        if (!strcmp(symbol->name, name) && (!best || preference(symbol) >= preference(best)))
            best = symbol;
    }
    return symbol_as_loaded(module, best);
}

const struct symbol *symbol_exported(struct module *module, const char *name)
{
    const struct module_source *source = module->set->source;
    struct image image;
    if (source && image_at(source->view, module->start, &image) &&
        !image_symbol(&image, name, NULL))
        return NULL;
    const struct symbol *symbol = symbol_named(module, name);
    return symbol && symbol->binding != STB_LOCAL ? symbol : NULL;
}

const struct symbol *symbols_in_file(struct module *module, size_t *count)
{
    struct symbol_table *table = symbol_table_of(module);
    *count = utarray_len(&table->symbols);
    return utarray_front(&table->symbols);
}
