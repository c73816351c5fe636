/* The functions through which a thread leaves frames without returning from them. Whoever waits for
 * a return must watch these too. */
#pragma once

enum escape_kind {
    ESCAPE_LONGJMP,
    ESCAPE_CATCH, /* Called by the frame that has caught an exception or a panic. */
};

static const struct escape_function {
    char *name; /* As in struct where. */
    enum escape_kind kind;
} escape_functions[] = {
    { "::longjmp", ESCAPE_LONGJMP },       { "::_longjmp", ESCAPE_LONGJMP },
    { "::siglongjmp", ESCAPE_LONGJMP },    { "::__longjmp_chk", ESCAPE_LONGJMP },
    { "__cxa_begin_catch", ESCAPE_CATCH }, { "__rust_panic_cleanup", ESCAPE_CATCH },
};
