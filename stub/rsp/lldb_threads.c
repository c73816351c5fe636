/* Threads and why they stopped, in lldb's terms and with all that saves it a round trip. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"
#include "stub/linux/procfs.h"
#include "stub/rsp/lldb.h"
#include "stub/rsp/stop.h"

#include <jansson.h>

/* How much of a stack goes with jThreadsInfo. Every stop that the user sees pays for it. */
enum {
    STACK_SIZE_WITH_REASON = 4096,
    STACK_SIZE_OTHERWISE = 1024,
    STACK_THREADS_MAX = 128,
};

static bool is_watchpoint_hit(const struct event *event)
{
    return event->kind == EVENT_BREAKPOINT && is_watchpoint(event->breakpoint_type);
}

/* NULL for a thread that is only held with the others. */
static const char *reason_of(const struct event *event)
{
    static const char *const reasons[] = {
        [EVENT_INTERRUPTED] = "signal",    [EVENT_SIGNAL] = "signal", [EVENT_STEPPED] = "trace",
        [EVENT_BREAKPOINT] = "breakpoint", [EVENT_FORK] = "fork",     [EVENT_VFORK] = "vfork",
        [EVENT_VFORK_DONE] = "vforkdone",  [EVENT_EXEC] = "exec",
    };
    if (is_watchpoint_hit(event))
        return "watchpoint";
    return event->kind < COUNT_OF(reasons) ? reasons[event->kind] : NULL;
}

static char *describe_fault(struct thread *thread, int signal)
{
    siginfo_t info;
    if ((signal != SIGSEGV && signal != SIGBUS) || !thread ||
        error_discard(thread_read_siginfo(thread, &info)) || info.si_code <= 0 ||
        info.si_code == SI_KERNEL)
        return NULL;
    return xasprintf("signal SIG%s (fault address: 0x%" PRIxPTR ")", sigabbrev_np(signal),
                     (uintptr_t)info.si_addr);
}

/* For the caller to free; may be NULL. lldb parses those of watchpoints and forks. */
static char *description_of(const struct client *client, const struct event *event)
{
    if (is_watchpoint_hit(event))
        return xasprintf("%" PRIu64, event->breakpoint_address);
    if (event->kind == EVENT_FORK || event->kind == EVENT_VFORK)
        return xasprintf("%d %d", event->child_pid, event->child_tid);
    if (event->kind == EVENT_SIGNAL)
        return describe_fault(control_find_thread(client->control, event->tid), event->signal);
    return NULL;
}

/* For the caller to free. */
static char *name_of(pid_t tid)
{
    struct procfs_stat stat;
    struct buffer name = { 0 };
    if (procfs_read_stat(tid, &stat))
        text_add_printable(&name, stat.name, strlen(stat.name));
    return buffer_take(&name);
}

static json_t *json_hex(const void *bytes, size_t size)
{
    AUTO_BUFFER struct buffer hex = { 0 };
    reply_add_hex(&hex, bytes, size);
    return json_stringn_nocheck(hex.data, hex.size);
}

static json_t *stop_as_json(const struct client *client, const struct thread *thread)
{
    struct event event = stop_status_event(client, thread);
    bool has_reason = reason_of(&thread->last_event) || thread->tid == client->last_stopped_tid;
    AUTO_FREE char *name = name_of(thread->tid);
    AUTO_FREE char *description = description_of(client, &event);
    json_t *stop =
        json_pack("{si ss ss*}", "tid", thread->tid, "name", name, "description", description);
    if (has_reason) {
        json_object_set_new(stop, "signal", json_integer(stop_signal(client, &event)));
        json_object_set_new(stop, "reason", json_string(reason_of(&event) ?: "signal"));
    }
    return stop;
}

/* Takes over `document`. */
static void add_json(struct buffer *out, json_t *document,
                     void (*encode)(struct buffer *, const void *, size_t))
{
    AUTO_FREE char *text = json_dumps(document, JSON_COMPACT);
    encode(out, text, strlen(text));
    json_decref(document);
}

static void add_thread_list(const struct client *client, struct buffer *out,
                            const struct process *process)
{
    AUTO_BUFFER struct buffer ids = { 0 }, pcs = { 0 };
    json_t *stops = json_array();
    FOR_EACH_THREAD(thread, process)
    {
        buffer_printf(&ids, "%s%x", ids.size ? "," : "", (unsigned)thread->tid);
        buffer_printf(&pcs, "%s%" PRIx64, pcs.size ? "," : "", thread_pc(thread));
        if (reason_of(&thread->last_event) || thread->tid == client->last_stopped_tid)
            json_array_append_new(stops, stop_as_json(client, thread));
    }
    buffer_printf(out, "threads:%s;thread-pcs:%s;jstopinfo:", buffer_text(&ids), buffer_text(&pcs));
    add_json(out, stops, reply_add_hex);
    buffer_add_char(out, ';');
}

/* Without this, lldb takes the signature of a return address for a part of the address. */
static void add_addressing_bits(struct buffer *out, struct thread *thread)
{
    struct regfile *registers = thread ? thread_registers(thread) : NULL;
    const struct arch *arch = registers ? registers->layout->arch : NULL;
    if (!arch || !arch->strip_return_address)
        return;
    uint64_t signature = ~arch->strip_return_address(registers, UINT64_MAX);
    if (signature)
        buffer_printf(out, "addressing_bits:%d;", __builtin_ctzll(signature));
}

void lldb_add_stop_reason(struct client *client, struct buffer *out, const struct event *event)
{
    AUTO_FREE char *name = name_of(event->tid);
    AUTO_FREE char *description = description_of(client, event);
    if (reason_of(event))
        buffer_printf(out, "reason:%s;", reason_of(event));
    if (description)
        lldb_add_hex_field(out, "description", description);
    lldb_add_hex_field(out, "hexname", name);
    add_addressing_bits(out, control_find_thread(client->control, event->tid));

    const struct process *process = control_find_process(client->control, event->pid);
    if (process && client_has(client, CLIENT_THREAD_LISTS))
        add_thread_list(client, out, process);
}

/* The general registers, which end with the PC. */
static json_t *registers_as_json(struct regfile *registers)
{
    json_t *values = json_object();
    for (unsigned number = 0; number <= registers->layout->pc->number; number++) {
        const struct reg *reg = reg_by_number(registers->layout, number);
        AUTO_FREE char *key = xasprintf("%u", number);
        uint8_t value[REG_MAX_SIZE];
        if (regfile_read(registers, reg, value))
            json_object_set_new(values, key, json_hex(value, reg->size));
    }
    return values;
}

static json_t *stack_as_json(struct thread *thread, struct regfile *registers)
{
    uint8_t bytes[STACK_SIZE_WITH_REASON];
    uint64_t sp = 0;
    regfile_get(registers, registers->layout->sp, &sp);
    uint64_t start = sp - thread->process->arch->red_zone;
    size_t size = reason_of(&thread->last_event) ? STACK_SIZE_WITH_REASON : STACK_SIZE_OTHERWISE;
    size = start <= INT64_MAX ? process_read_memory(thread->process, start, bytes, size) : 0;
    if (size == 0)
        return json_array();
    return json_pack("[{sI so}]", "address", (json_int_t)start, "bytes", json_hex(bytes, size));
}

static struct error *describe_threads(struct client *client, struct cursor *args UNUSED)
{
    json_t *threads = json_array();
    FOR_EACH_THREAD(thread, client_process(client))
    {
        json_t *entry = stop_as_json(client, thread);
        struct regfile *registers = thread_registers(thread);
        if (registers)
            json_object_set_new(entry, "registers", registers_as_json(registers));
        if (registers &&
            (json_array_size(threads) < STACK_THREADS_MAX || reason_of(&thread->last_event)))
            json_object_set_new(entry, "memory", stack_as_json(thread, registers));
        json_array_append_new(threads, entry);
    }
    add_json(&client->reply, threads, reply_add_binary);
    return NULL;
}

static struct error *describe_stop(struct client *client, struct cursor *args)
{
    struct thread *thread;
    TRY(client_read_thread(client, args, &thread));
    struct event event = thread->last_event;
    if (!reason_of(&event))
        event = (struct event){ EVENT_STOPPED, thread->process->pid, .tid = thread->tid };
    stop_describe_thread(client, &client->reply, &event);
    return NULL;
}

static struct error *use_thread_suffixes(struct client *client, struct cursor *args UNUSED)
{
    client->dialect = &lldb_dialect;
    return client_ok(client);
}

static struct error *use_thread_lists(struct client *client, struct cursor *args UNUSED)
{
    client->features |= CLIENT_THREAD_LISTS;
    return client_ok(client);
}

static const struct packet packets[] = {
    { "QThreadSuffixSupported", NO_ARGUMENTS, .handle = use_thread_suffixes },
    { "QListThreadsInStopReply", NO_ARGUMENTS, .handle = use_thread_lists },
    { "jThreadsInfo", NO_ARGUMENTS | NEEDS_PROCESS, .handle = describe_threads },
    { "qThreadStopInfo", JOINED_ARGUMENTS, .handle = describe_stop },
    { 0 },
};

const struct packet_family lldb_thread_packets = { .packets = packets };
