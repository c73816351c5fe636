/* `dwstub lines`. */
#include <inttypes.h>

#include "dwarf/source/linemap.h"
#include "stub/cli/open.h"
#include "stub/present/json.h"

struct listing {
    struct row_visitor visitor;
    struct output *output;
    size_t count;
};

static const struct flag {
    const char *name;
    size_t offset;
} flags[] = {
#define FLAG(name) { #name, offsetof(struct line_row, name) }
    FLAG(is_stmt), FLAG(end_sequence), FLAG(basic_block), FLAG(prologue_end), FLAG(epilogue_begin),
};

static bool has_flag(const struct line_row *row, const struct flag *flag)
{
    return *(const bool *)((const char *)row + flag->offset);
}

static void set_position(json_t *object, struct source_position position)
{
    json_set_text(object, "file", position.file);
    json_object_set_new(object, "line", json_integer(position.line));
}

static json_t *row_json(const struct mapped_row *mapped)
{
    const struct line_row *row = &mapped->row;
    json_t *object = json_object();
    json_set_address(object, "address", row->address);
    set_position(object, row->position);
    json_object_set_new(object, "column", json_integer(row->position.column));
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        json_object_set_new(object, flags[i].name, json_boolean(has_flag(row, &flags[i])));
    json_object_set_new(object, "discriminator", json_integer(row->discriminator));
    json_object_set_new(object, "isa", json_integer(row->isa));
    json_set_text(object, "function", mapped->function);

    json_t *inlined = json_array();
    ARRAY_EACH(const struct inlined_call, call, &mapped->inlined) {
        json_t *entry = json_object();
        json_set_text(entry, "function", call->function);
        set_position(entry, call->site);
        json_array_append_new(inlined, entry);
    }
    json_object_set_new(object, "inlined", inlined);
    return object;
}

static void add_position(struct output *output, struct source_position position)
{
    output_add_styled(output, STYLE_FILE, position.file ? position.file : "??");
    buffer_printf(&output->text, ":%u", position.line);
    if (position.column)
        buffer_printf(&output->text, ":%u", position.column);
}

static void add_row_text(struct output *output, const struct mapped_row *mapped)
{
    const struct line_row *row = &mapped->row;
    struct buffer *text = &output->text;
    buffer_printf(text, "0x%" PRIx64 " ", row->address);
    add_position(output, row->position);
    if (mapped->function) {
        buffer_add_text(text, " in ");
        output_add_styled(output, STYLE_FUNCTION, mapped->function);
    }
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (has_flag(row, &flags[i]))
            buffer_printf(text, " %s", flags[i].name);
    }
    if (row->discriminator)
        buffer_printf(text, " discriminator=%u", row->discriminator);
    if (row->isa)
        buffer_printf(text, " isa=%u", row->isa);
    ARRAY_EACH(const struct inlined_call, call, &mapped->inlined) {
        buffer_add_text(text, "\n    ");
        output_add_styled(output, STYLE_FUNCTION, call->function ? call->function : "??");
        buffer_add_text(text, " inlined at ");
        add_position(output, call->site);
    }
    buffer_add_char(text, '\n');
}

static struct error *show_row(struct row_visitor *visitor, const struct mapped_row *row)
{
    struct listing *listing = CONTAINER_OF(visitor, struct listing, visitor);
    struct output *output = listing->output;
    if (output->json) {
        buffer_add_text(&output->text, listing->count ? "," : "{\"schema\":1,\"rows\":[");
        output_add_json_part(output, row_json(row));
    } else {
        add_row_text(output, row);
    }
    listing->count++;
    return output_flush_if_long(output);
}

/* An address without a row is an error, but only after the others have been shown. */
static struct error *show_rows(struct module *module, const UT_array *addresses,
                               struct listing *listing)
{
    const char *path = module_path(module);
    if (utarray_len(addresses) == 0) {
        TRY(line_map_visit(module, NULL, &listing->visitor));
        return listing->count ? NULL
                              : error_new(ERROR_NOT_FOUND,
                                          "%s has no line information; build it with -g", path);
    }
    const uint64_t *missing = NULL;
    ARRAY_EACH(const uint64_t, address, addresses) {
        size_t before = listing->count;
        TRY(line_map_visit(module, address, &listing->visitor));
        if (listing->count == before && !missing)
            missing = address;
    }
    return missing ? error_not_covered(module, "line information", *missing) : NULL;
}

static struct error *run(struct invocation *invocation)
{
    AUTO_ARRAY UT_array addresses = ARRAY_OF(uint64_t);
    AUTO_MODULES struct modules *modules = NULL;
    TRY(invocation_addresses(invocation, &addresses));
    TRY(invocation_open_file(invocation, &modules));
    struct listing listing = { { show_row }, .output = &invocation->output };
    struct error *error = show_rows(modules_at(modules, 0), &addresses, &listing);
    if (invocation->output.json && listing.count)
        buffer_add_text(&invocation->output.text, "]}\n");
    output_module_warnings(&invocation->output, modules);
    return error;
}

static const struct command_example examples[] = {
    { "lines ./app", "List the whole line table." },
    { "lines ./app 0x1189", "Find the source of an instruction, through inlined calls." },
    { 0 },
};

const struct command lines_command = {
    .name = "lines",
    .summary = "Show a file's line table, with inlined calls.",
    .usage = "FILE [ADDRESS...]",
    .description =
        "FILE is a program, a library or a CUDA cubin. An ADDRESS is hexadecimal, as the "
        "file has it: without the address at which it is loaded.",
    .examples = examples,
    .flags = COMMAND_INSPECTS,
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .run = run,
};
