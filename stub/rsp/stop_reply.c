/* The text of a stop reply. */
#include <inttypes.h>
#include <sys/wait.h>

#include "stub/linux/procfs.h"
#include "stub/rsp/stop.h"

int stop_signal(const struct client *client, const struct event *event)
{
    switch (event->kind) {
    case EVENT_SIGNAL:
        return event->signal;
    case EVENT_INTERRUPTED:
        return client->dialect->interrupt_signal;
    case EVENT_STOPPED:
        return 0;
    default:
        return SIGTRAP;
    }
}

static void add_breakpoint_reason(const struct client *client, struct buffer *out,
                                  const struct event *event)
{
    static const char *const watch_keys[] = {
        [WATCHPOINT_WRITE] = "watch",
        [WATCHPOINT_READ] = "rwatch",
        [WATCHPOINT_ACCESS] = "awatch",
    };
    enum breakpoint_type type = event->breakpoint_type;
    if (watch_keys[type])
        buffer_printf(out, "%s:%" PRIx64 ";", watch_keys[type], event->breakpoint_address);
    else if (type == BREAKPOINT_SOFTWARE && client_has(client, CLIENT_SWBREAK))
        buffer_add_text(out, "swbreak:;");
    else if (type == BREAKPOINT_HARDWARE && client_has(client, CLIENT_HWBREAK))
        buffer_add_text(out, "hwbreak:;");
}

static void add_exec_reason(const struct client *client, struct buffer *out, pid_t pid)
{
    if (!client_has(client, CLIENT_EXEC_EVENTS))
        return;
    AUTO_FREE char *path = procfs_read_link(pid, "exe");
    buffer_add_text(out, "exec:");
    reply_add_hex_text(out, path ? path : "");
    buffer_add_char(out, ';');
}

void stop_add_reason(struct client *client, struct buffer *out, const struct event *event)
{
    static const char *const keys[] = {
        [EVENT_SYSCALL_ENTRY] = "syscall_entry",
        [EVENT_SYSCALL_RETURN] = "syscall_return",
        [EVENT_FORK] = "fork",
        [EVENT_VFORK] = "vfork",
        [EVENT_VFORK_DONE] = "vforkdone",
        [EVENT_CLONE] = "clone",
        [EVENT_THREAD_STARTED] = "create",
    };
    if (event->kind == EVENT_BREAKPOINT)
        add_breakpoint_reason(client, out, event);
    if (event->kind == EVENT_EXEC)
        add_exec_reason(client, out, event->pid);
    if (event->kind >= COUNT_OF(keys) || !keys[event->kind])
        return;
    buffer_printf(out, "%s:", keys[event->kind]);
    if (event->child_tid)
        client_add_thread_id(client, out, event->child_pid, event->child_tid);
    if (event->kind == EVENT_SYSCALL_ENTRY || event->kind == EVENT_SYSCALL_RETURN)
        buffer_printf(out, "%" PRIx64, event->syscall);
    buffer_add_char(out, ';');
}

/* The general registers, which end with the PC, are all that most stops need. After a call, gdb
 * writes back each register that it does not know to be unchanged, one packet at a time. */
static void add_expedited_registers(const struct client *client, struct buffer *out,
                                    struct thread *thread)
{
    struct regfile *registers = thread ? thread_registers(thread) : NULL;
    if (!registers)
        return;
    unsigned count = thread_is_in_call(thread) ? client_register_count(client, registers->layout)
                                               : registers->layout->pc->number + 1;
    for (unsigned number = 0; number < count; number++) {
        const struct reg *reg = reg_by_number(registers->layout, number);
        uint8_t value[REG_MAX_SIZE];
        if (!regfile_read(registers, reg, value))
            continue;
        buffer_printf(out, "%02x:", number);
        reply_add_hex(out, value, reg->size);
        buffer_add_char(out, ';');
    }
}

void stop_describe_thread(struct client *client, struct buffer *out, const struct event *event)
{
    unsigned disabled = client->server->options->disabled_packets;
    unsigned signal = client->dialect->signal_to_client(stop_signal(client, event));
    buffer_printf(out, "%c%02x", disabled & DISABLED_T_REPLY ? 'S' : 'T', signal);
    if (disabled & DISABLED_T_REPLY)
        return;

    client->dialect->add_stop_reason(client, out, event);
    add_expedited_registers(client, out, control_find_thread(client->control, event->tid));
    if (disabled & DISABLED_STOP_THREAD)
        return;
    buffer_add_text(out, "thread:");
    client_add_thread_id(client, out, event->pid, event->tid);
    buffer_add_char(out, ';');
    struct procfs_stat stat;
    if (procfs_read_stat(event->tid, &stat))
        buffer_printf(out, "core:%x;", stat.processor);
}

static void add_thread_stop(struct client *client, struct buffer *out, const struct event *event)
{
    client->last_stopped_tid = event->tid;
    if (!client->non_stop)
        client->selected = (struct thread_id){ event->pid, event->tid };
    stop_describe_thread(client, out, event);
}

static void add_process_exit(struct client *client, struct buffer *out, const struct event *event)
{
    if (WIFEXITED(event->status))
        buffer_printf(out, "W%02x", WEXITSTATUS(event->status));
    else
        buffer_printf(out, "X%02x", client->dialect->signal_to_client(WTERMSIG(event->status)));
    if (client_has(client, CLIENT_MULTIPROCESS))
        buffer_printf(out, ";process:%x", event->pid);
}

void stop_add_reply(struct client *client, struct buffer *out, const struct event *event)
{
    if (event->kind == EVENT_PROCESS_EXITED) {
        add_process_exit(client, out, event);
    } else if (event->kind == EVENT_THREAD_EXITED) {
        buffer_printf(out, "w%02x;", WEXITSTATUS(event->status));
        client_add_thread_id(client, out, event->pid, event->tid);
    } else if (event->kind == EVENT_NOTHING_RESUMED) {
        buffer_add_char(out, 'N');
    } else {
        add_thread_stop(client, out, event);
    }
}

struct event stop_status_event(const struct client *client, const struct thread *thread)
{
    if (thread->last_event.kind != EVENT_NONE && thread->last_event.kind != EVENT_STOPPED)
        return thread->last_event;
    return (struct event){ EVENT_SIGNAL, thread->process->pid, thread->tid,
                           .signal = client->dialect->arrival_signal };
}

void stop_add_status(struct client *client, struct buffer *out, const struct thread *thread)
{
    struct event event = stop_status_event(client, thread);
    add_thread_stop(client, out, &event);
}
