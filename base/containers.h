/* Hash tables (uthash), lists (utlist) and arrays (utarray), with typed access to the arrays. */
#pragma once

#include <stdlib.h>

#include "base/cleanup.h"

#define uthash_fatal(message) abort()
#define utarray_oom() abort()

#include <utarray.h>
#include <uthash.h>
#include <utlist.h>

/* An empty UT_array of plain `type` elements. */
#define ARRAY_OF(type) ((UT_array){ .icd = { .sz = sizeof(type) } })

/* Element `index`, unchecked. It moves when the array grows. */
#define ARRAY_AT(type, array, index) (&((type *)(void *)(array)->d)[index])

/* Loops with `element` pointing at each element. The body must not grow the array. */
#define ARRAY_EACH(type, element, array)                         \
    for (__typeof__(type) *element = (type *)(void *)(array)->d; \
         element && element != ARRAY_AT(type, array, (array)->i); element++)

/* Frees the elements and leaves the array empty and usable. */
static inline void array_free(UT_array *array)
{
    utarray_done(array);
    *array = (UT_array){ .icd = array->icd };
}

#define AUTO_ARRAY CLEANUP(array_free)

/* Empties a hash table whose handles are named hh, and calls `release` on each element. */
#define HASH_FREE_ALL(table, release)                \
    do {                                             \
        __typeof__(table) element_ = (table), next_; \
        HASH_CLEAR(hh, table);                       \
        for (; element_; element_ = next_) {         \
            next_ = element_->hh.next;               \
            release(element_);                       \
        }                                            \
    } while (0)
