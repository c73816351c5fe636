/* A hit, as a line of text or of JSON. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "dwarf/module/symbols.h"
#include "dwarf/source/scopes.h"
#include "stub/cli/probe.h"
#include "stub/present/backtrace.h"
#include "stub/present/json.h"
#include "stub/present/value.h"

static const struct backtrace_style stack_style = { .max_frames = PROBE_MAX_FRAMES };

static void write_nanoseconds(struct buffer *out, const char *key, uint64_t nanoseconds)
{
    json_write_open(out, key, '"');
    buffer_add_decimal(out, nanoseconds, 0);
    buffer_add_char(out, '"');
}

static uint64_t time_of_day_ns(const struct probe_hit *hit)
{
    return clock_ns(CLOCK_REALTIME) - (clock_ns(CLOCK_MONOTONIC) - hit->time_ns);
}

/* Which function or static probe a pattern has led to, for the caller to free; else NULL. */
static char *matched_function(const struct probe_place *place)
{
    const struct where_place *where = &place->where;
    if (!where_has_pattern(&place->probe->where))
        return NULL;
    if (where->marker_name)
        return xstrdup(where->marker_name);
    Dwarf_Die die = where->scope_count ? where->scopes[where->scope_count - 1] : (Dwarf_Die){ 0 };
    const struct symbol *symbol = symbol_at(where->module, where->address);
    return where->scope_count ? die_qualified_name(where->module, &die)
           : symbol           ? symbol_demangle(symbol->name, false)
                              : NULL;
}

static void add_json(struct output *output, const struct probe_hit *hit)
{
    struct buffer *out = &output->text;
    json_write_document(out);
    json_write_text(out, "at", hit->place->probe->where.text);
    json_write_number(out, "pid", (uint32_t)(hit->vfork_child ?: hit->place->hook.program->pid));
    json_write_number(out, "tid", (uint32_t)hit->stack->thread.tid);
    write_nanoseconds(out, "time_ns", time_of_day_ns(hit));
    if (hit->returned && !hit->returned->doubt)
        write_nanoseconds(out, "elapsed_ns", hit->returned->elapsed_ns);
    const struct where_place *where = &hit->place->where;
    bool is_watch = hit->place->probe->where.kind == WHERE_MEMORY;
    struct source_position position = is_watch ? hit->frame->position : where->position;
    AUTO_FREE char *function = matched_function(hit->place);
    json_write_address(out, "pc", is_watch ? hit->frame->pc : where->address);
    json_write_text(out, "function", function);
    json_write_text(out, "file", position.file);
    if (position.line)
        json_write_number(out, "line", position.line);

    json_write_open(out, "values", '[');
    for (size_t i = 0; i < hit->collected.value_count; i++)
        render_value_json(out, hit->collected.values[i]);
    buffer_add_char(out, ']');
    if (hit->place->probe->needs_thread)
        backtrace_write_json(out, NULL, hit->stack, &stack_style);
    buffer_add_text(out, "}\n");
}

static void add_time_of_day(struct buffer *out, uint64_t time_ns)
{
    struct tm local = { 0 };
    localtime_r(&(time_t){ (time_t)(time_ns / NS_PER_S) }, &local);
    buffer_printf(out, "%02d:%02d:%02d.%06" PRIu64, local.tm_hour, local.tm_min, local.tm_sec,
                  time_ns % NS_PER_S / NS_PER_US);
}

static void add_text(struct output *output, const struct probe_hit *hit)
{
    struct buffer *out = &output->text;
    add_time_of_day(out, time_of_day_ns(hit));
    buffer_printf(out, " [%d] ", hit->stack->thread.tid);
    AUTO_FREE char *function = matched_function(hit->place);
    output_add_styled(output, STYLE_FUNCTION, function ?: hit->place->probe->where.text);
    buffer_add_text(out, function && hit->returned ? "%return" : "");
    if (hit->returned && hit->returned->doubt)
        buffer_printf(out, " [%s]", hit->returned->doubt);
    else if (hit->returned)
        buffer_printf(out, " after %.3f ms", (double)hit->returned->elapsed_ns / (double)NS_PER_MS);
    for (size_t i = 0; i < hit->collected.value_count; i++) {
        buffer_add_text(out, i ? ", " : ": ");
        backtrace_add_variable(output, hit->collected.values[i]->name, hit->collected.values[i]);
    }
    buffer_add_char(out, '\n');
    if (hit->place->probe->needs_thread)
        backtrace_add_text(output, NULL, hit->stack, &stack_style);
}

void probe_report(struct output *output, const struct probe_hit *hit)
{
    (output->json ? add_json : add_text)(output, hit);
}

void probe_report_loss(struct output *output, pid_t pid, uint64_t lost)
{
    if (!output->json)
        return;
    json_write_document(&output->text);
    json_write_number(&output->text, "pid", (uint32_t)pid);
    json_write_number(&output->text, "lost", lost);
    buffer_add_text(&output->text, "}\n");
}
