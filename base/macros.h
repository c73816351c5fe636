/* Small macros that every layer uses. */
#pragma once

#include <stddef.h>
#include <sys/param.h> /* MIN and MAX */

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b))) /* For qsort. */
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The struct of `type` whose `member` is at `pointer`. */
#define CONTAINER_OF(pointer, type, member) \
    ((type *)(void *)((char *)(pointer) - offsetof(type, member)))

#define MUST_USE __attribute__((warn_unused_result))
#define UNUSED __attribute__((unused))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
