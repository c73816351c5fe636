#include "dwarf/span.h"

#include "base/alloc.h"
#include "base/macros.h"
#include "base/sort.h"

enum {
    WORTH_A_RADIX_SORT = 200
};

static int compare_spans(const void *first, const void *second)
{
    const struct span *a = first, *b = second;
    return COMPARE(a->start, b->start) ?: COMPARE(b->end, a->end);
}

static void *element(const UT_array *spans, size_t index)
{
    return spans->d + index * spans->icd.sz;
}

void spans_sort_by(UT_array *spans, int (*compare)(const void *, const void *))
{
    size_t count = utarray_len(spans), size = spans->icd.sz;
    if (count < WORTH_A_RADIX_SORT) {
        if (count > 1)
            utarray_sort(spans, compare);
        return;
    }
    AUTO_FREE struct keyed *order = xmalloc(count * sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = (struct keyed){ *(const uint64_t *)element(spans, i), i };
    sort_keyed(order, count);
    AUTO_FREE char *unsorted = xmemdup(spans->d, count * size, count * size);
    for (size_t i = 0, first_equal = 0; i < count; i++) {
        memcpy(element(spans, i), unsorted + order[i].value * size, size);
        if (i + 1 < count && order[i + 1].key == order[i].key)
            continue;
        if (i > first_equal)
            qsort(element(spans, first_equal), i + 1 - first_equal, size, compare);
        first_equal = i + 1;
    }
}

void spans_sort(UT_array *spans)
{
    spans_sort_by(spans, compare_spans);
}

size_t spans_rank(const UT_array *spans, uint64_t address)
{
    size_t low = 0, high = utarray_len(spans);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (*(const uint64_t *)element(spans, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void *spans_find(const UT_array *spans, uint64_t address)
{
    size_t rank = spans_rank(spans, address);
    struct span *span = rank ? element(spans, rank - 1) : NULL;
    return span && address < span->end ? span : NULL;
}
