/* Defining tracepoints and state variables, and listing them for a later client. */
#include <ctype.h>
#include <inttypes.h>
#include <limits.h>

#include "base/alloc.h"
#include "stub/rsp/job.h"
#include "stub/rsp/packet.h"
#include "stub/rsp/trace.h"

#define AUTO_ACTIONS CLEANUP(trace_actions_free)

struct tracepoint_id cursor_tracepoint_id(struct cursor *args)
{
    struct tracepoint_id id = { .number = cursor_hex_before(args, ":") };
    id.address = cursor_hex(args);
    return id;
}

struct error *client_find_tracepoint(struct client *client, struct tracepoint_id id,
                                     struct tracepoint **tracepoint)
{
    *tracepoint = tracer_find(client_tracer(client), id);
    if (!*tracepoint)
        return error_new(ERROR_NOT_FOUND, "there is no tracepoint %" PRIu64 " at 0x%" PRIx64,
                         id.number, id.address);
    return NULL;
}

/* "LENGTH,BYTES". */
static void parse_bytecode(struct cursor *args, struct buffer *code)
{
    size_t size = cursor_hex_up_to(args, cursor_remaining(args) / 2);
    cursor_expect(args, ",");
    cursor_hex_bytes(args, buffer_extend(code, size), size);
}

/* A tracepoint that is defined during a run joins it with its last packet. */
static struct error *complete(struct client *client, struct tracepoint *tracepoint)
{
    struct error *error = tracepoint_enable(tracepoint, tracepoint->enabled);
    if (!error)
        return client_ok(client);
    if (tracepoint->hits == 0)
        tracepoint_delete(tracepoint);
    return error;
}

/* Unlike a breakpoint's packet, a tracepoint's does not say whether the code is ARM or Thumb. */
struct trap_job {
    struct job job;
    pid_t pid;
    struct tracepoint_id id;
    bool continues;
    const struct trap *trap;
};

static struct error *choose_trap(struct job *job, struct session *session)
{
    struct trap_job *choice = CONTAINER_OF(job, struct trap_job, job);
    struct program *program;
    session_set_search(session, NULL);
    TRY(session_bind(session, choice->pid, PROGRAM_RUNNING, &program));
    TRY(program_update(program));
    struct module *module = modules_find(program->modules, choice->id.address);
    struct where_place place = { .address = choice->id.address, .may_be_thumb = true };
    if (module)
        place = where_place_at(module, choice->id.address);
    return where_place_trap(&place, program->view->arch, &choice->trap);
}

static struct error *use_trap(struct job *job, struct client *client, struct error *error)
{
    const struct trap_job *choice = CONTAINER_OF(job, struct trap_job, job);
    struct tracepoint *tracepoint = tracer_find(client_tracer(client), choice->id);
    if (error) {
        tracepoint_delete(tracepoint);
        return error;
    }
    tracepoint->trap_kind = choice->trap->kind;
    return choice->continues ? client_ok(client) : complete(client, tracepoint);
}

static struct error *define_tracepoint(struct client *client, struct cursor *args)
{
    AUTO_BUFFER struct buffer condition = { 0 };
    struct tracepoint_id id = cursor_tracepoint_id(args);
    bool enabled = cursor_accept(args, ":E:");
    if (!enabled)
        cursor_expect(args, ":D:");
    uint64_t step_count = cursor_hex_before(args, ":");
    uint64_t pass_count = cursor_hex(args);
    if (cursor_accept(args, ":F")) /* Any tracepoint gets a jump once it is busy. */
        cursor_hex(args);
    if (cursor_accept(args, ":S"))
        return error_new(ERROR_UNSUPPORTED, "static tracepoints are not supported");
    if (cursor_accept(args, ":X"))
        parse_bytecode(args, &condition);
    bool continues = cursor_accept(args, "-");
    TRY(cursor_check_end(args));

    struct tracer *tracer = client_tracer(client);
    struct tracepoint *tracepoint;
    TRY(tracer_reserve(tracer, sizeof *tracepoint + condition.size));
    TRY(tracer_define(tracer, id, &tracepoint));
    tracepoint->enabled = enabled;
    tracepoint->step_count = step_count;
    tracepoint->pass_count = pass_count;
    buffer_add(&tracepoint->condition, buffer_text(&condition), condition.size);
    const struct process *process = client_process(client);
    if (!process || !process->arch->has_thumb_bit || tracepoint->trap_kind)
        return continues ? client_ok(client) : complete(client, tracepoint);
    struct trap_job *job = NEW(struct trap_job);
    *job = (struct trap_job){
        { choose_trap, .finish = use_trap }, process->pid, id, .continues = continues
    };
    return client_start_job(client, &job->job);
}

/* gdb writes "no register" as -1 or as FFFFFFFF. */
static int parse_base_register(struct cursor *args)
{
    if (cursor_accept(args, "-1"))
        return -1;
    uint64_t number = cursor_hex_up_to(args, UINT32_MAX);
    return number > INT_MAX ? -1 : (int)number;
}

static struct trace_action parse_action(struct cursor *args)
{
    struct trace_action action = { .kind = ACTION_REGISTERS };
    if (cursor_accept(args, "X")) {
        action.kind = ACTION_BYTECODE;
        parse_bytecode(args, &action.code);
    } else if (cursor_accept(args, "M")) {
        action.kind = ACTION_MEMORY;
        action.base_register = parse_base_register(args);
        cursor_expect(args, ",");
        action.offset = cursor_hex_before(args, ",");
        action.size = cursor_hex(args);
    } else {
        /* The mask does not matter: a trace file holds all registers or none. */
        cursor_expect(args, "R");
        while (!cursor_at_end(args) && isxdigit((unsigned char)*args->next))
            cursor_char(args);
    }
    return action;
}

/* Keeps a line of the listing, in which `text` stands as the client sent it. */
static void describe(struct tracepoint *tracepoint, char kind, struct cursor text)
{
    buffer_printf(&tracepoint->description, "%c%" PRIx64 ":%" PRIx64 ":%.*s\n", kind,
                  tracepoint->id.number, tracepoint->id.address, (int)cursor_remaining(&text),
                  text.next);
}

static struct error *add_actions(struct client *client, struct cursor *args)
{
    struct tracepoint_id id = cursor_tracepoint_id(args);
    cursor_expect(args, ":");
    bool begins_steps = cursor_accept(args, "S");
    struct cursor text = *args;
    AUTO_ACTIONS UT_array actions = ARRAY_OF(struct trace_action);
    while (!cursor_at_end(args) && *args->next != '-') {
        struct trace_action action = parse_action(args);
        utarray_push_back(&actions, &action);
    }
    text.end = args->next;
    bool continues = cursor_accept(args, "-");
    TRY(cursor_check_end(args));

    struct tracepoint *tracepoint;
    TRY(client_find_tracepoint(client, id, &tracepoint));
    TRY(tracer_reserve(tracepoint->tracer,
                       (utarray_len(&actions) + 1) * sizeof(struct trace_action) +
                           2 * cursor_remaining(&text)));
    bool stepping = begins_steps || utarray_len(&tracepoint->step_actions) > 0;
    UT_array *list = stepping ? &tracepoint->step_actions : &tracepoint->actions;
    utarray_concat(list, &actions);
    array_free(&actions); /* Their bytecode has moved. */
    describe(tracepoint, stepping ? 'S' : 'A', text);
    return continues ? client_ok(client) : complete(client, tracepoint);
}

/* "TYPE:START:LENGTH:TEXT": what the user typed, which means nothing here. */
static struct error *add_source(struct client *client, struct cursor *args)
{
    struct tracepoint_id id = cursor_tracepoint_id(args);
    cursor_expect(args, ":");
    struct cursor text = *args;
    while (!cursor_at_end(args) && (isalnum((unsigned char)*args->next) || *args->next == ':'))
        cursor_char(args);
    TRY(cursor_check_end(args));

    struct tracepoint *tracepoint;
    TRY(client_find_tracepoint(client, id, &tracepoint));
    TRY(tracer_reserve(tracepoint->tracer, sizeof id + cursor_remaining(&text)));
    describe(tracepoint, 'Z', text);
    return complete(client, tracepoint); /* gdb may have promised actions, and had none. */
}

static struct error *set_enabled(struct client *client, struct cursor *args)
{
    struct tracepoint_id id = cursor_tracepoint_id(args);
    TRY(cursor_check_end(args));
    struct tracepoint *tracepoint;
    TRY(client_find_tracepoint(client, id, &tracepoint));
    TRY(tracepoint_enable(tracepoint, client->packet->variant));
    return client_ok(client);
}

static struct error *define_variable(struct client *client, struct cursor *args)
{
    unsigned number = (unsigned)cursor_hex_up_to(args, TRACE_MAX_NUMBER);
    cursor_expect(args, ":");
    uint64_t initial = cursor_hex_before(args, ":");
    bool builtin = cursor_hex_up_to(args, 1);
    cursor_expect(args, ":");
    AUTO_FREE char *name = cursor_hex_string(args);
    TRY(cursor_check_end(args));

    struct tracer *tracer = client_tracer(client);
    TRY(tracer_reserve(tracer, sizeof(struct trace_variable) + strlen(name)));
    TRY(tracer_define_variable(tracer, number, name, initial, builtin));
    return client_ok(client);
}

/* A listing is made whole, then given out a line at a time. */
static struct error *list_next(struct client *client, struct cursor *args UNUSED)
{
    struct cursor line = cursor_field(&client->trace_unlisted, '\n');
    if (cursor_at_end(&line))
        buffer_add_char(&client->reply, 'l');
    else
        buffer_add(&client->reply, line.next, cursor_remaining(&line));
    return NULL;
}

static struct error *list_first(struct client *client, struct cursor *args)
{
    const struct buffer *listing = &client->trace_listing;
    client->trace_unlisted = cursor_over(buffer_text(listing), listing->size);
    return list_next(client, args);
}

static struct error *list_tracepoints(struct client *client, struct cursor *args)
{
    struct buffer *listing = &client->trace_listing;
    buffer_free(listing);
    for (struct tracepoint *each = client_tracer(client)->tracepoints; each; each = each->hh.next) {
        buffer_printf(listing, "T%" PRIx64 ":%" PRIx64 ":%c:%" PRIx64 ":%" PRIx64, each->id.number,
                      each->id.address, each->enabled ? 'E' : 'D', each->step_count,
                      each->pass_count);
        if (each->condition.size) {
            buffer_printf(listing, ":X%zx,", each->condition.size);
            reply_add_hex(listing, each->condition.data, each->condition.size);
        }
        buffer_printf(listing, "\n%s", buffer_text(&each->description));
    }
    return list_first(client, args);
}

/* Newest first, because gdb creates them in the opposite order. */
static struct error *list_variables(struct client *client, struct cursor *args)
{
    struct buffer *listing = &client->trace_listing;
    buffer_free(listing);
    struct trace_variable *each = client_tracer(client)->variables;
    while (each && each->hh.next)
        each = each->hh.next;
    for (; each; each = each->hh.prev) {
        buffer_printf(listing, "%x:%" PRIx64 ":%d:", each->number, each->initial, each->is_clock);
        reply_add_hex_text(listing, each->name);
        buffer_add_char(listing, '\n');
    }
    return list_first(client, args);
}

static const struct packet packets[] = {
    { "QTDP:", .handle = define_tracepoint,
      .feature = "ConditionalTracepoints+;InstallInTrace+;FastTracepoints+" },
    { "QTDP:-", .handle = add_actions, .feature = "tracenz+" },
    { "QTDPsrc:", .handle = add_source, .feature = "TracepointSource+" },
    { "QTEnable:", 0, set_enabled, "EnableDisableTracepoints+", .variant = true },
    { "QTDisable:", 0, set_enabled, .variant = false },
    { "QTDV:", .handle = define_variable, .feature = "TraceStateVariables+" },
    { "qTfP", NO_ARGUMENTS, .handle = list_tracepoints },
    { "qTsP", NO_ARGUMENTS, .handle = list_next },
    { "qTfV", NO_ARGUMENTS, .handle = list_variables },
    { "qTsV", NO_ARGUMENTS, .handle = list_next },
    { 0 },
};

const struct packet_family trace_define_packets = { .packets = packets };
