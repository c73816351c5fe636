#include "dwarf/span.h"

#include "base/macros.h"

static int compare_spans(const void *first, const void *second)
{
    const struct span *a = first, *b = second;
    return COMPARE(a->start, b->start) ?: COMPARE(b->end, a->end);
}

void spans_sort(UT_array *spans)
{
    if (utarray_len(spans) > 1)
        utarray_sort(spans, compare_spans);
}

static void *element(const UT_array *spans, size_t index)
{
    return spans->d + index * spans->icd.sz;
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
