/* Z and z: breakpoints and watchpoints, with conditions and commands that run in dwstub. */
#include "stub/rsp/breakpoints.h"

#include "base/alloc.h"
#include "base/log.h"
#include "protocol/agent/printf.h"
#include "protocol/agent/programs.h"
#include "stub/io/outlet.h"
#include "stub/rsp/packet.h"

enum {
    COLLECTED_STRING_SIZE = 256 /* For a longer one, the thread waits. */
};

/* Each buffer is a run of programs. */
struct actions {
    struct buffer conditions, commands;
    bool persistent;
};

struct client_breakpoint {
    struct breakpoint breakpoint;
    struct actions actions;
};

static struct client_breakpoint *from_breakpoint(const struct breakpoint *breakpoint)
{
    return CONTAINER_OF(breakpoint, struct client_breakpoint, breakpoint);
}

static void free_actions(struct actions *actions)
{
    buffer_free(&actions->conditions);
    buffer_free(&actions->commands);
}

static void print(struct agent_target *target UNUSED, const char *text, size_t size)
{
    outlet_write(STDOUT_FILENO, text, size);
}

/* True to stop. Breakpoints at one address send one condition each. One that fails is for the
 * client to judge. */
static bool act(const struct actions *actions, struct agent_target *target)
{
    target->print = print;
    if (!programs_may_hold(&actions->conditions, target))
        return false;
    const void *code;
    for (size_t at = 0, size; programs_next(&actions->commands, &at, &code, &size);) {
        struct error *error = agent_run(target, code, size, NULL);
        if (error)
            log_error(error_wrap(error, "a breakpoint's command failed"));
    }
    return actions->commands.size == 0;
}

static bool hit(struct breakpoint *breakpoint, struct thread *thread)
{
    struct thread_agent agent = thread_agent_for(thread);
    return act(&from_breakpoint(breakpoint)->actions, &agent.target);
}

static void replay(struct breakpoint *breakpoint, struct agent_target *target)
{
    act(&from_breakpoint(breakpoint)->actions, target);
}

static bool add_collection(const struct breakpoint *breakpoint, struct buffer *programs)
{
    const struct actions *actions = &from_breakpoint(breakpoint)->actions;
    const void *code;
    buffer_add(programs, actions->conditions.data, actions->conditions.size);
    for (size_t at = 0, size; programs_next(&actions->commands, &at, &code, &size);) {
        AUTO_BUFFER struct buffer collection = { 0 };
        if (!agent_printf_as_collection(code, size, COLLECTED_STRING_SIZE, &collection))
            return false;
        programs_add(programs, &collection);
    }
    return actions->commands.size;
}

static bool add_conditions(const struct breakpoint *breakpoint, struct buffer *programs)
{
    const struct buffer *own = &from_breakpoint(breakpoint)->actions.conditions;
    buffer_add(programs, own->data, own->size);
    return own->size;
}

static void release(struct breakpoint *breakpoint)
{
    free_actions(&from_breakpoint(breakpoint)->actions);
    free(from_breakpoint(breakpoint));
}

static struct client_breakpoint *new_like(const struct breakpoint *like)
{
    struct client_breakpoint *made = NEW(struct client_breakpoint);
    made->breakpoint =
        (struct breakpoint){ like->ops, like->type, like->address, .size = like->size };
    return made;
}

static struct breakpoint *inherit(const struct breakpoint *breakpoint)
{
    const struct actions *actions = &from_breakpoint(breakpoint)->actions;
    struct client_breakpoint *copy = new_like(breakpoint);
    buffer_add(&copy->actions.conditions, actions->conditions.data, actions->conditions.size);
    buffer_add(&copy->actions.commands, actions->commands.data, actions->commands.size);
    return &copy->breakpoint;
}

static const struct breakpoint_ops client_ops = {
    hit, release, inherit, .add_conditions = add_conditions, add_collection, replay
};
static const struct breakpoint_ops persistent_ops = { hit, release,
                                                      .add_conditions = add_conditions,
                                                      add_collection, replay };

static struct breakpoint cursor_breakpoint(struct cursor *args)
{
    struct breakpoint breakpoint = { .ops = &client_ops };
    breakpoint.type = (enum breakpoint_type)cursor_hex_up_to(args, WATCHPOINT_ACCESS);
    cursor_expect(args, ",");
    breakpoint.address = cursor_hex_before(args, ",");
    breakpoint.size = cursor_hex(args);
    return breakpoint;
}

/* "Xsize,bytes"… */
static void cursor_programs(struct cursor *args, struct buffer *programs)
{
    while (cursor_accept(args, "X")) {
        uint32_t size = (uint32_t)cursor_hex_up_to(args, cursor_remaining(args) / 2);
        cursor_expect(args, ",");
        cursor_hex_bytes(args, programs_extend(programs, size), size);
    }
}

static void cursor_actions(struct cursor *args, struct actions *actions)
{
    while (cursor_accept(args, ";")) {
        bool are_commands = cursor_accept(args, "cmds:");
        if (are_commands) {
            actions->persistent = cursor_hex_up_to(args, 1);
            cursor_expect(args, ",");
        }
        cursor_programs(args, are_commands ? &actions->commands : &actions->conditions);
    }
}

/* A type that nobody knows gets the empty reply, not an error. */
static bool is_known_type(struct cursor args)
{
    return cursor_hex(&args) <= WATCHPOINT_ACCESS;
}

/* Turns a watch for reads into one for all accesses, if the client would rather have that. */
static bool widen(const struct client *client, struct breakpoint *breakpoint)
{
    if (breakpoint->type != WATCHPOINT_READ || !client->dialect->wants_read_watch_widened)
        return false;
    breakpoint->type = WATCHPOINT_ACCESS;
    return true;
}

static struct error *insert(struct client *client, struct cursor *args)
{
    if (!is_known_type(*args))
        return NULL;
    CLEANUP(free_actions) struct actions actions = { 0 };
    struct breakpoint wanted = cursor_breakpoint(args);
    cursor_actions(args, &actions);
    TRY(cursor_check_end(args));

    /* Inserted even if it exists: its library may have been unloaded and loaded again. */
    struct process *process = client_process(client);
    struct breakpoint *old = breakpoint_find(process, &wanted);
    struct client_breakpoint *made = new_like(&wanted);
    AUTO_ERROR struct error *error = breakpoint_insert(process, &made->breakpoint);
    if (error && error->kind == ERROR_UNSUPPORTED && widen(client, &made->breakpoint)) {
        error_free(error);
        error = breakpoint_insert(process, &made->breakpoint);
    }
    if (error) {
        free(made);
        return error->kind == ERROR_UNSUPPORTED ? NULL : TAKE(error);
    }
    made->actions = actions;
    actions = (struct actions){ 0 };
    if (old)
        breakpoint_remove(old);
    return client_ok(client);
}

static struct error *remove_one(struct client *client, struct cursor *args)
{
    if (!is_known_type(*args))
        return NULL;
    struct breakpoint wanted = cursor_breakpoint(args);
    TRY(cursor_check_end(args));
    struct breakpoint *found = breakpoint_find(client_process(client), &wanted);
    if (!found && widen(client, &wanted))
        found = breakpoint_find(client_process(client), &wanted);
    if (found)
        breakpoint_remove(found);
    return client_ok(client);
}

bool client_has_breakpoint_at_pc(struct thread *thread)
{
    struct breakpoint like = { &client_ops, BREAKPOINT_SOFTWARE, .address = thread_pc(thread) };
    return breakpoint_find(thread->process, &like);
}

static void keep_if_persistent(struct breakpoint *breakpoint, void *any)
{
    if (breakpoint->ops == &client_ops && from_breakpoint(breakpoint)->actions.persistent) {
        breakpoint->ops = &persistent_ops;
        *(bool *)any = true;
    }
}

bool client_breakpoints_persist(struct process *process)
{
    bool any = false;
    breakpoint_visit_all(process, keep_if_persistent, &any);
    return any;
}

void client_breakpoints_remove(struct process *process)
{
    breakpoint_remove_all(process, &client_ops);
}

void client_breakpoints_forget_persistent(struct control *control)
{
    FOR_EACH_PROCESS(process, control)
        breakpoint_remove_all(process, &persistent_ops);
}

static void drop_client(struct client *client)
{
    FOR_EACH_PROCESS(process, client->control)
        client_breakpoints_remove(process);
}

static const struct packet packets[] = {
    { "Z", NEEDS_PROCESS, insert, .feature = "ConditionalBreakpoints+;BreakpointCommands+" },
    { "z", NEEDS_PROCESS, .handle = remove_one },
    { 0 },
};

const struct packet_family breakpoint_packets = { packets, .drop_client = drop_client };
