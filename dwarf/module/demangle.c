/* A mangled name can refer to its own parts, and so stand for more text than there is memory.
 * libiberty cannot be told to stop, but its demanglers with a callback can be jumped out of. */
#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "dwarf/module/symbols.h"

typedef int demangler(const char *name, int options, demangle_callbackref callback, void *context);

struct demangling {
    struct buffer *text;
    jmp_buf too_long;
};

static void add_part(const char *part, size_t size, void *context)
{
    struct demangling *demangling = context;
    if (demangling->text->size + size > DEMANGLED_MAX_LENGTH)
        longjmp(demangling->too_long, 1);
    buffer_add(demangling->text, part, size);
}

static bool demangle_with(demangler *demangle, const char *name, int options, struct buffer *text)
{
    struct demangling demangling = { .text = text };
    buffer_truncate(text, 0);
    if (setjmp(demangling.too_long))
        return false;
    return demangle(name, options, add_part, &demangling);
}

char *symbol_demangle(const char *name, bool with_parameters)
{
    AUTO_BUFFER struct buffer text = { 0 };
    int options = DMGL_ANSI | (with_parameters ? DMGL_PARAMS : 0);
    /* Rust first: its older names are valid in C++ too. */
    bool is_mangled = demangle_with(rust_demangle_callback, name, options, &text) ||
                      demangle_with(cplus_demangle_v3_callback, name, options, &text);
    return is_mangled ? buffer_take(&text) : xstrdup(name);
}

bool symbol_is_clone(const struct symbol *symbol)
{
    static const char *const marks[] = { ".constprop", ".isra",    ".specialized",
                                         ".argprom",   ".argelim", ".retelim" };
    for (size_t i = 0; symbol && i < COUNT_OF(marks); i++)
        if (strstr(symbol->name, marks[i]))
            return true;
    return false;
}

bool symbol_is_cold(const struct symbol *symbol)
{
    return symbol && strstr(symbol->name, ".cold");
}
