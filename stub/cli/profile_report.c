#include <inttypes.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "stub/cli/open.h"
#include "stub/cli/profile.h"
#include "stub/io/outlet.h"
#include "stub/present/json.h"
#include "stub/present/profile.h"

enum {
    TOP_ROWS = 30
};

static char *summary_of(const struct profile *profile)
{
    return xasprintf("%" PRIu64 " sample%s of %s threads, in %.1f s at %" PRIu64 " Hz",
                     profile->samples, profile->samples == 1 ? "" : "s",
                     profile->settings->running ? "running" : "all",
                     (double)(profile->ended_ns - profile->began_ns) / (double)NS_PER_S,
                     profile->settings->rate);
}

static void write_process(struct buffer *out, struct profiled *process)
{
    uint64_t samples = 0;
    groups_sort(&process->stacks);
    json_write_number(out, "pid", (uint32_t)process->pid);
    json_write_open(out, "stacks", '[');
    for (const struct thread_group *stack = process->stacks; stack; stack = stack->hh.next) {
        json_write_open(out, NULL, '{');
        buffer_add_text(out, stack->key);
        json_write_number(out, "count", stack->count);
        buffer_add_char(out, '}');
        samples += stack->count;
    }
    buffer_add_char(out, ']');
    json_write_number(out, "samples", samples);
}

/* The counts are of all the processes together, so they join the document of a lone one. */
static void add_json(struct profile *profile, struct buffer *out)
{
    bool is_lone = HASH_COUNT(profile->documents) == 1;
    for (struct profiled *process = profile->documents; process; process = process->hh.next) {
        json_write_document(out);
        write_process(out, process);
        if (is_lone && profile->key.text)
            tally_write_json(out, &profile->tally);
        buffer_add_text(out, "}\n");
    }
    if (!is_lone && profile->key.text) {
        json_write_document(out);
        tally_write_json(out, &profile->tally);
        buffer_add_text(out, "}\n");
    }
}

static void add_text(struct profile *profile, const UT_array *stacks, struct output *output)
{
    AUTO_FREE char *summary = summary_of(profile);
    buffer_printf(&output->text, "%s\n", summary);
    if (!profile->key.text) {
        profile_add_top(output, stacks, TOP_ROWS);
        return;
    }
    AUTO_FREE char *title = xasprintf("%s%s%s", profile->key.text, profile->key.frame ? " in " : "",
                                      profile->key.frame ?: "");
    tally_add_text(output, &profile->tally, title);
}

static struct error *write_svg(const struct profile *profile, UT_array *stacks, int fd)
{
    const char *path = profile->settings->svg_path;
    AUTO_FREE char *summary = summary_of(profile);
    AUTO_BUFFER struct buffer svg = { 0 };
    profile_add_flame_graph(&svg, stacks, summary);
    if (fd != STDOUT_FILENO)
        TRY(output_file_empty(path, fd));
    return error_wrap(outlet_write_and_wait(fd, svg.data, svg.size), "%s", path);
}

struct error *profile_report(struct profile *profile, int svg_fd)
{
    struct output *output = &profile->invocation->output;
    AUTO_ARRAY UT_array stacks = ARRAY_OF(struct counted_stack);
    groups_sort(&profile->folded);
    for (const struct thread_group *group = profile->folded; group; group = group->hh.next) {
        struct counted_stack stack = { group->key, group->count };
        if (stack.count)
            utarray_push_back(&stacks, &stack);
    }
    if (output->json) {
        add_json(profile, &output->text);
    } else if (profile->settings->folded) {
        ARRAY_EACH(const struct counted_stack, stack, &stacks)
            buffer_printf(&output->text, "%s %" PRIu64 "\n", stack->functions, stack->count);
    } else if (svg_fd != STDOUT_FILENO) {
        add_text(profile, &stacks, output);
    }
    return svg_fd >= 0 ? write_svg(profile, &stacks, svg_fd) : NULL;
}
