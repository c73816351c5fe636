#include "stub/relay/relay.h"

#include <fcntl.h>
#include <signal.h>

#include "base/alloc.h"
#include "base/log.h"
#include "stub/io/listener.h"
#include "stub/relay/dial.h"
#include "stub/relay/route.h"

/* What outlives a client. */
struct service {
    const struct relay_options *options;
    struct loop *loop;
    struct listener *listener;
    struct connection *client; /* Until it is served. */
    bool is_ending;
    struct ending {
        struct loop_signal signal;
        struct service *service;
    } endings[3];
};

static void on_ending_signal(struct loop_signal *signal)
{
    CONTAINER_OF(signal, struct ending, signal)->service->is_ending = true;
}

/* gdb has its commands ignore SIGINT, which is meant for gdb itself; nohup does so for SIGHUP. */
static void watch_signals(struct service *service)
{
    static const int numbers[COUNT_OF(service->endings)] = { SIGTERM, SIGINT, SIGHUP };
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction action;
        service->endings[i] =
            (struct ending){ { numbers[i], .received = on_ending_signal }, service };
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            loop_add_signal(service->loop, &service->endings[i].signal);
    }
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, NULL);
}

static void on_client(void *owner, struct connection *connection)
{
    ((struct service *)owner)->client = connection;
}

static int copy_of(int fd)
{
    return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

static struct error *serve_client(struct service *service)
{
    AUTO_CLOSE int link = -1;
    pid_t command = 0;
    struct error *error = dial(service->options, &link, &command);
    if (error) {
        connection_close(TAKE(service->client));
        return error;
    }
    int copy = copy_of(link);
    AUTO_FREE char *host = dial_host(service->options);
    struct relay relay = { .loop = service->loop, .host = host };
    route_begin(&relay, TAKE(service->client), connection_new(service->loop, copy, copy));
    while (!relay.is_over && !service->is_ending)
        loop_turn(service->loop);
    route_end(&relay);

    /* gdbserver in extended mode spins at the end of its input until gdb ends it. But it would
     * leave its breakpoints in a program that is running. */
    if (!dial_hang_up(link) && relay.state != RELAY_AWAITS_TARGET)
        dial_end_command(command);
    return relay.failure;
}

static struct error *await_client(struct service *service)
{
    if (!service->listener) {
        service->client =
            connection_new(service->loop, copy_of(STDIN_FILENO), copy_of(STDOUT_FILENO));
        return NULL;
    }
    TRY(listener_accept(service->listener, on_client, service));
    while (!service->client && !service->is_ending)
        loop_turn(service->loop);
    if (!service->options->multi)
        listener_close(TAKE(service->listener));
    return NULL;
}

static struct error *serve(struct service *service)
{
    const struct relay_options *options = service->options;
    if (options->listen)
        TRY(listener_open(service->loop, options->listen, &options->access, &service->listener));
    while (!service->is_ending) {
        TRY(await_client(service));
        struct error *error = service->client ? serve_client(service) : NULL;
        if (!service->listener || listener_is_stdio(service->listener))
            return error;
        if (error)
            log_error(error);
    }
    return NULL;
}

struct error *relay_run(const struct relay_options *options, bool *has_failed)
{
    TRY(dial_check(options));
    struct service service = { .options = options, .loop = loop_new() };
    watch_signals(&service);
    struct error *error = serve(&service);
    listener_close(service.listener);
    loop_free(service.loop);
    if (options->listen)
        return error;

    /* gdb shows its command's errors only if it can still write, and then reads to the end. */
    *has_failed = error != NULL;
    if (error)
        log_error(error);
    if (!service.is_ending)
        dial_hang_up(STDOUT_FILENO);
    return NULL;
}
