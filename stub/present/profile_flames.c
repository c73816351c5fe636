#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"
#include "stub/present/profile.h"

/* In pixels. */
enum {
    WIDTH = 1200,
    MARGIN = 10,
    HEADING_HEIGHT = 44,
    ROW_HEIGHT = 17,
    TEXT_INSET = 3,
    TEXT_BASELINE = 12,
};

#define CHARACTER_WIDTH 7.3
#define NARROWEST_BOX 0.2

struct graph {
    struct buffer boxes; /* With the first row at y = 0, and the others above it. */
    uint64_t total;
    size_t rows;
};

/* The end of a name sorts first, so that all the stacks through one function are neighbours. */
static int rank_of(char byte)
{
    return byte == ';' ? 1 : byte ? (unsigned char)byte + 1 : 0;
}

static int compare_stacks(const void *first, const void *second)
{
    const char *a = ((const struct counted_stack *)first)->functions;
    const char *b = ((const struct counted_stack *)second)->functions;
    for (; *a && *a == *b; b++)
        a++;
    return rank_of(*a) - rank_of(*b);
}

static double width_of(const struct graph *graph, uint64_t count)
{
    return (double)(WIDTH - 2 * MARGIN) * (double)count / (double)graph->total;
}

/* A function has the same warm colour wherever it appears. What has no name is grey. */
static void add_color(struct buffer *out, const char *name)
{
    unsigned hash;
    HASH_VALUE(name, strlen(name), hash);
    if (*name == '[')
        buffer_add_text(out, "#cfcac4");
    else
        buffer_printf(out, "#%02x%02x%02x", 235 + hash % 21, 125 + hash / 21 % 100,
                      70 + hash / 2100 % 45);
}

/* The bytes in the first `count` characters of UTF-8. */
static size_t size_of_characters(const char *text, size_t count)
{
    size_t size = 0;
    while (text[size] && ((text[size] & 0xc0) == 0x80 || count-- > 0))
        size++;
    return size;
}

static void add_label(struct buffer *out, const char *name, double x, long y, double width)
{
    double room = (width - 2 * TEXT_INSET) / CHARACTER_WIDTH;
    if (room < 3)
        return;
    bool fits = !name[size_of_characters(name, (size_t)room)];
    AUTO_FREE char *label = xstrndup(name, size_of_characters(name, (size_t)room - !fits));
    buffer_printf(out, "<text x=\"%.1f\" y=\"%ld\">", x + (double)TEXT_INSET, y + TEXT_BASELINE);
    text_add_xml(out, label);
    buffer_printf(out, "%s</text>", fits ? "" : "&#8230;");
}

static void add_box(struct graph *graph, const char *name, size_t row, uint64_t before,
                    uint64_t count)
{
    struct buffer *out = &graph->boxes;
    double x = (double)MARGIN + width_of(graph, before), width = width_of(graph, count);
    long y = -(long)row * ROW_HEIGHT;
    graph->rows = MAX(graph->rows, row + 1);
    buffer_add_text(out, "<g><title>");
    text_add_xml(out, name);
    buffer_printf(out, " (%" PRIu64 " samples, %.2f%%)</title>", count,
                  100.0 * (double)count / (double)graph->total);
    buffer_printf(out, "<rect x=\"%.1f\" y=\"%ld\" width=\"%.1f\" height=\"%d\" rx=\"2\" fill=\"",
                  x, y, width, ROW_HEIGHT - 1);
    add_color(out, name);
    buffer_add_text(out, "\"/>");
    add_label(out, name, x, y, width);
    buffer_add_text(out, "</g>\n");
}

static bool has_name(const char *rest, const char *name, size_t length)
{
    return !strncmp(rest, name, length) && (rest[length] == ';' || !rest[length]);
}

/* The stacks from `first` up to `end` share `shared` bytes, and all go on past those. */
static void add_row(struct graph *graph, const struct counted_stack *first,
                    const struct counted_stack *end, size_t shared, size_t row, uint64_t before)
{
    while (first < end) {
        size_t length = strcspn(first->functions + shared, ";");
        AUTO_FREE char *name = xstrndup(first->functions + shared, length);
        const struct counted_stack *last = first;
        uint64_t count = 0, own = 0;
        for (; last < end && has_name(last->functions + shared, name, length); last++)
            count += last->count;
        for (; first < last && !first->functions[shared + length]; first++)
            own += first->count;
        if (width_of(graph, count) >= NARROWEST_BOX) {
            add_box(graph, name, row, before, count);
            add_row(graph, first, last, shared + length + 1, row + 1, before + own);
        }
        before += count;
        first = last;
    }
}

void profile_add_flame_graph(struct buffer *out, UT_array *stacks, const char *title)
{
    struct graph graph = { 0 };
    ARRAY_EACH(const struct counted_stack, stack, stacks)
        graph.total += stack->count;
    if (graph.total) {
        utarray_sort(stacks, compare_stacks);
        const struct counted_stack *first = ARRAY_AT(struct counted_stack, stacks, 0);
        add_box(&graph, "all", 0, 0, graph.total);
        add_row(&graph, first, first + utarray_len(stacks), 0, 1, 0);
    }
    size_t height = HEADING_HEIGHT + graph.rows * ROW_HEIGHT + MARGIN;
    buffer_printf(out,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
                  "viewBox=\"0 0 %d %zu\" font-family=\"monospace\" font-size=\"12\">\n"
                  "<style>g g rect{stroke:#fff;stroke-width:.4} g "
                  "g:hover>rect{stroke:#000;stroke-width:1}</style>\n"
                  "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
                  "<text x=\"%d\" y=\"24\" font-size=\"15\" font-family=\"sans-serif\">",
                  WIDTH, height, WIDTH, height, MARGIN);
    text_add_xml(out, title);
    buffer_printf(out, "</text>\n<g transform=\"translate(0 %zu)\">\n%s</g>\n</svg>\n",
                  height - MARGIN - ROW_HEIGHT, buffer_text(&graph.boxes));
    buffer_free(&graph.boxes);
}
