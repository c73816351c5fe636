/* A hit, as a line of text or of JSON. */
#include <inttypes.h>

#include "base/clock.h"
#include "stub/inspect/probe/session.h"
#include "stub/inspect/render/backtrace.h"
#include "stub/inspect/render/json.h"
#include "stub/inspect/render/value.h"

static const struct backtrace_style stack_style = { .max_frames = PROBE_MAX_FRAMES };

static void set_nanoseconds(json_t *object, const char *key, uint64_t nanoseconds)
{
    json_object_set_new(object, key, json_sprintf("%" PRIu64, nanoseconds));
}

static void add_json(struct output *output, const struct probe_hit *hit)
{
    json_t *object = json_pack("{s:i}", "schema", 1);
    json_set_text(object, "at", hit->probe->placement.where.text);
    json_object_set_new(object, "tid", json_integer(hit->stack->thread.tid));
    set_nanoseconds(object, "time_ns", clock_ns(CLOCK_REALTIME));
    if (hit->returned)
        set_nanoseconds(object, "elapsed_ns", hit->returned->elapsed_ns);
    json_set_address(object, "pc", hit->site->address);
    json_set_text(object, "file", hit->site->position.file);
    if (hit->site->position.line)
        json_object_set_new(object, "line", json_integer(hit->site->position.line));

    json_t *values = json_array();
    for (size_t i = 0; i < hit->value_count; i++)
        json_array_append_new(values, render_value_json(hit->values[i]));
    json_object_set_new(object, "values", values);
    if (hit->probe->with_stack)
        backtrace_set_json(object, NULL, hit->stack, &stack_style);
    output_add_json(output, object);
}

static void add_time_of_day(struct buffer *out)
{
    struct timespec now;
    struct tm local = { 0 };
    clock_gettime(CLOCK_REALTIME, &now);
    localtime_r(&now.tv_sec, &local);
    buffer_printf(out, "%02d:%02d:%02d.%06" PRIu64, local.tm_hour, local.tm_min, local.tm_sec,
                  (uint64_t)now.tv_nsec / NS_PER_US);
}

static void add_text(struct output *output, const struct probe_hit *hit)
{
    struct buffer *out = &output->text;
    add_time_of_day(out);
    buffer_printf(out, " [%d] ", hit->stack->thread.tid);
    output_add_styled(output, STYLE_FUNCTION, hit->probe->placement.where.text);
    if (hit->returned)
        buffer_printf(out, " after %.3f ms", (double)hit->returned->elapsed_ns / (double)NS_PER_MS);
    for (size_t i = 0; i < hit->value_count; i++) {
        buffer_add_text(out, i ? ", " : ": ");
        output_add_styled(output, STYLE_VARIABLE, hit->values[i]->name);
        buffer_add_text(out, " = ");
        render_value_text(out, hit->values[i]);
    }
    buffer_add_char(out, '\n');
    if (hit->probe->with_stack)
        backtrace_add_text(output, NULL, hit->stack, &stack_style);
}

void probe_report(struct output *output, const struct probe_hit *hit)
{
    (output->json ? add_json : add_text)(output, hit);
}
