/* Reading and writing registers. */
#include <string.h>

#include "stub/rsp/packet.h"

/* A gdb that cannot read a target description refuses a longer 'g' reply than it assumes. */
unsigned client_register_count(const struct client *client, const struct reg_layout *layout)
{
    return client_has(client, CLIENT_XML_REGISTERS) ? utarray_len(&layout->regs)
                                                    : layout->classic_count;
}

static struct error *check_readable(const struct client *client)
{
    struct thread *thread = client_thread(client);
    if (client->recorded)
        return NULL;
    TRY(client_check_thread(client));
    if (!thread_registers(thread) && thread->state != THREAD_STALLED)
        return error_new(ERROR_INVALID, "thread %d is running", thread->tid);
    return NULL;
}

static const struct reg_layout *selected_layout(const struct client *client)
{
    return client->recorded ? client->recorded->layout : client_thread(client)->process->layout;
}

static void add_register(struct client *client, struct thread *thread, const struct reg *reg)
{
    struct recorded_state *recorded = client->recorded;
    uint8_t value[REG_MAX_SIZE];
    if (recorded ? recorded->read_register(recorded, reg, value)
                 : thread_registers(thread) && regfile_read(thread_registers(thread), reg, value))
        reply_add_hex(&client->reply, value, reg->size);
    else
        memset(buffer_extend(&client->reply, (size_t)2 * reg->size), 'x', (size_t)2 * reg->size);
}

static struct error *read_all(struct client *client, struct cursor *args UNUSED)
{
    TRY(check_readable(client));
    const struct reg_layout *layout = selected_layout(client);
    struct thread *thread = client_thread(client);
    for (unsigned number = 0; number < client_register_count(client, layout); number++)
        add_register(client, thread, reg_by_number(layout, number));
    return NULL;
}

static struct error *no_such_register(void)
{
    return error_new(ERROR_NOT_FOUND, "there is no such register");
}

static struct error *read_one(struct client *client, struct cursor *args)
{
    uint64_t number = cursor_hex(args);
    TRY(cursor_check_end(args));
    TRY(check_readable(client));
    const struct reg_layout *layout = selected_layout(client);
    const struct reg *reg = reg_by_number(layout, number);
    if (!reg)
        return no_such_register();
    add_register(client, client_thread(client), reg);
    return NULL;
}

static struct error *write_all(struct client *client, struct cursor *args)
{
    AUTO_BUFFER struct buffer values = { 0 };
    cursor_hex_data(args, &values);
    TRY(cursor_check_end(args));
    struct thread *thread = client_thread(client);
    const struct reg_layout *layout = thread->process->layout;
    unsigned count = 0;
    size_t size = 0;
    while (size < values.size && reg_by_number(layout, count))
        size += reg_by_number(layout, count++)->size;
    if (size != values.size || size == 0)
        return error_new(ERROR_INVALID, "%zu bytes are not a whole number of registers",
                         values.size);
    TRY(thread_write_registers(thread, 0, count, values.data));
    return client_ok(client);
}

/* The kernel would move the new PC back, to run the interrupted system call again. */
static struct error *cancel_call_restart(struct thread *thread)
{
    const char *name = thread->process->arch->restart_register_name;
    const struct reg *reg = name ? reg_by_name(thread->process->layout, name) : NULL;
    return reg ? thread_write_registers(thread, reg->number, 1, &(uint64_t){ UINT64_MAX }) : NULL;
}

static struct error *write_one(struct client *client, struct cursor *args)
{
    struct thread *thread = client_thread(client);
    const struct reg *reg = reg_by_number(thread->process->layout, cursor_hex(args));
    if (!reg)
        return no_such_register();
    uint8_t value[REG_MAX_SIZE];
    cursor_expect(args, "=");
    cursor_hex_bytes(args, value, reg->size);
    TRY(cursor_check_end(args));
    TRY(thread_write_registers(thread, reg->number, 1, value));
    if (reg == thread->process->layout->pc && client->dialect->forgets_call_restart)
        TRY(cancel_call_restart(thread));
    return client_ok(client);
}

static const struct packet packets[] = {
    { "g", THREAD_SUFFIX | NO_ARGUMENTS, .handle = read_all },
    { "G", THREAD_SUFFIX | NEEDS_THREAD | LIVE_ONLY, .handle = write_all },
    { "p", THREAD_SUFFIX, .handle = read_one },
    { "P", THREAD_SUFFIX | NEEDS_THREAD | LIVE_ONLY, .handle = write_one },
    { 0 },
};

const struct packet_family register_packets = { .packets = packets };
