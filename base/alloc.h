/* Allocation that never returns NULL: libiberty's xmalloc, xcalloc, xrealloc, xstrdup, xstrndup,
 * xmemdup and xasprintf. Bound any size that comes from outside before it gets here. */
#pragma once

#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>

/* A zeroed object, to be released by free(). */
#define NEW(type) ((type *)xcalloc(1, sizeof(type)))
