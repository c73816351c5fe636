/* Code that is not the user's own, and that steps therefore pass through. */
#pragma once

#include "dwarf/unwind/frame.h"

/* A zeroed one has none. */
struct foreign_code {
    bool has_libraries; /* Those of C, C++ and Rust, and all else under /usr/include. */
    UT_array patterns;  /* const char *: globs for a function, its source file or its module */
};

/* Whether all of the module is foreign, which is known without opening it. */
bool module_is_foreign(const struct foreign_code *foreign, const struct module *module);

bool function_is_foreign(const struct foreign_code *foreign, struct module *module,
                         const struct function_scope *function);

/* A frame without a module is not. */
bool frame_is_foreign(const struct foreign_code *foreign, const struct frame *frame);
