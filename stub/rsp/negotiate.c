/* What the client and dwstub agree on: features, modes, and which signals and events matter. */
#include "protocol/rsp/briefing.h"
#include "stub/rsp/packet.h"

static const struct {
    const char *name;
    enum client_feature feature;
    unsigned events; /* The optional events that it turns on. */
} client_features[] = {
    { "multiprocess+", CLIENT_MULTIPROCESS, 0 },
    { "swbreak+", CLIENT_SWBREAK, 0 },
    { "hwbreak+", CLIENT_HWBREAK, 0 },
    { "fork-events+", CLIENT_FORK_EVENTS, EVENT_BIT(EVENT_FORK) },
    { "vfork-events+", CLIENT_VFORK_EVENTS, EVENT_BIT(EVENT_VFORK) | EVENT_BIT(EVENT_VFORK_DONE) },
    { "exec-events+", CLIENT_EXEC_EVENTS, 0 },
    { "no-resumed+", CLIENT_NO_RESUMED, EVENT_BIT(EVENT_NOTHING_RESUMED) },
    { "error-message+", CLIENT_ERROR_MESSAGE, 0 },
    { "single-inf-arg+", CLIENT_SINGLE_ARGUMENT, 0 },
    { "xmlRegisters=", CLIENT_XML_REGISTERS, 0 },
    { "qRelocInsn+", CLIENT_IS_GDB, 0 },
    { RELAY_FEATURE, CLIENT_IS_RELAYED, 0 },
};

static void note_client_feature(struct client *client, struct cursor offer)
{
    for (size_t i = 0; i < COUNT_OF(client_features); i++) {
        if (cursor_accept(&offer, client_features[i].name)) {
            client->features |= client_features[i].feature;
            client->control->policy.events |= client_features[i].events;
        }
    }
}

static struct error *supported(struct client *client, struct cursor *args)
{
    cursor_accept(args, ":");
    while (!cursor_at_end(args))
        note_client_feature(client, cursor_field(args, ';'));
    client->control->policy.rewinds_foreign_traps =
        client_has(client, CLIENT_SWBREAK) && client_has(client, CLIENT_IS_GDB);

    buffer_printf(&client->reply, "PacketSize=%x", RSP_PACKET_MAX_SIZE);
    FOR_EACH_PACKET(packet) {
        if (packet->feature && !packet_is_disabled(client, packet) &&
            (client->features & packet->if_client) == packet->if_client)
            buffer_printf(&client->reply, ";%s", packet->feature);
    }
    return NULL;
}

static struct error *stop_acknowledging(struct client *client, struct cursor *args UNUSED)
{
    client->acknowledges = false;
    return client_ok(client);
}

static struct error *use_extended_mode(struct client *client, struct cursor *args UNUSED)
{
    client->extended = true;
    return client_ok(client);
}

struct error *cursor_switch(struct cursor *args, bool *value)
{
    bool on = cursor_hex_up_to(args, 1);
    TRY(cursor_check_end(args));
    *value = on;
    return NULL;
}

static struct error *set_non_stop(struct client *client, struct cursor *args)
{
    TRY(cursor_switch(args, &client->non_stop));
    client->control->policy.all_stop = !client->non_stop;
    return client_ok(client);
}

static struct error *set_thread_events(struct client *client, struct cursor *args)
{
    const unsigned events = EVENT_BIT(EVENT_THREAD_STARTED) | EVENT_BIT(EVENT_THREAD_EXITED);
    struct policy *policy = &client->control->policy;
    bool on;
    TRY(cursor_switch(args, &on));
    policy->events = on ? policy->events | events : policy->events & ~events;
    return client_ok(client);
}

enum {
    OPTION_CLONE = 1,
    OPTION_EXIT = 2
};

/* ";OPTIONS[:THREAD]"…, of which the last that matches a thread counts. */
static void apply_thread_options(struct client *client, struct cursor *args, bool for_real)
{
    do {
        cursor_expect(args, ";");
        uint64_t options = cursor_hex_up_to(args, OPTION_CLONE | OPTION_EXIT);
        struct thread_id id = { THREAD_ID_ALL, THREAD_ID_ALL };
        if (cursor_accept(args, ":"))
            id = cursor_thread_id(args);
        FOR_ALL_THREADS(thread, client) {
            if (for_real && thread_id_matches(id, thread->process->pid, thread->tid))
                thread->extra_events = (options & OPTION_CLONE ? EVENT_BIT(EVENT_CLONE) : 0) |
                                       (options & OPTION_EXIT ? EVENT_BIT(EVENT_THREAD_EXITED) : 0);
        }
    } while (!cursor_at_end(args));
}

static struct error *set_thread_options(struct client *client, struct cursor *args)
{
    struct cursor trial = *args;
    apply_thread_options(client, &trial, false);
    TRY(cursor_check_end(&trial));
    apply_thread_options(client, args, true);
    return client_ok(client);
}

/* gdb lists signals of other systems too, and SIGPOLL apart from SIGIO. */
static struct error *read_signal_set(const struct client *client, struct cursor *args,
                                     uint64_t *set)
{
    *set = 0;
    while (!cursor_at_end(args)) {
        uint64_t listed = cursor_hex(args);
        int number = client->dialect->signal_from_client(listed);
        if (number > 0 && client->dialect->signal_to_client(number) == listed)
            *set |= SIGNAL_BIT(number);
        if (!cursor_at_end(args))
            cursor_expect(args, ";");
    }
    return cursor_check_end(args);
}

/* glibc uses these for pthread_cancel and setuid; they are no news to anyone. */
#define THREAD_LIBRARY_SIGNALS (SIGNAL_BIT(32) | SIGNAL_BIT(33))

static struct error *pass_signals(struct client *client, struct cursor *args)
{
    uint64_t set;
    TRY(read_signal_set(client, args, &set));
    client->control->policy.quiet_signals = set | THREAD_LIBRARY_SIGNALS;
    return client_ok(client);
}

static struct error *program_signals(struct client *client, struct cursor *args)
{
    uint64_t set;
    TRY(read_signal_set(client, args, &set));
    client->control->policy.dropped_signals = ~set;
    return client_ok(client);
}

static struct error *catch_syscalls(struct client *client, struct cursor *args)
{
    AUTO_ARRAY UT_array numbers = ARRAY_OF(uint64_t);
    bool enabled = cursor_hex_up_to(args, 1);
    while (cursor_accept(args, ";")) {
        uint64_t number = cursor_hex(args);
        utarray_push_back(&numbers, &number);
    }
    TRY(cursor_check_end(args));
    process_catch_syscalls(client_process(client), enabled, utarray_front(&numbers),
                           utarray_len(&numbers));
    return client_ok(client);
}

/* Thread-locals are found without libthread_db, so no symbol is ever needed. */
static struct error *decline_symbols(struct client *client, struct cursor *args UNUSED)
{
    return client_ok(client);
}

static const struct packet packets[] = {
    { "qSupported", 0, supported, .feature = "multiprocess+;error-message+" },
    { "QStartNoAckMode", NO_ARGUMENTS, stop_acknowledging, .feature = "QStartNoAckMode+" },
    { "!", NO_ARGUMENTS, .handle = use_extended_mode },
    { "QNonStop:", 0, set_non_stop, .feature = "QNonStop+" },
    { "QThreadEvents:", 0, set_thread_events, .feature = "QThreadEvents+" },
    { "QThreadOptions", 0, set_thread_options, .feature = "QThreadOptions=3" },
    { "QPassSignals:", 0, pass_signals, .feature = "QPassSignals+" },
    { "QProgramSignals:", 0, program_signals, .feature = "QProgramSignals+" },
    { "QCatchSyscalls:", NEEDS_PROCESS, catch_syscalls, .feature = "QCatchSyscalls+" },
    { "qSymbol:", 0, .handle = decline_symbols },
    { 0 },
};

const struct packet_family negotiation_packets = { .packets = packets };
