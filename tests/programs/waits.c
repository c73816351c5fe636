/* A thread in each kind of wait; see waiters.h. Each has an hour's timeout, or with the argument
 * "brief" one that it is to reach. */
#define _GNU_SOURCE 1
#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sem.h>
#include <sys/un.h>
#include <time.h>

#include "waiters.h"

static int timeout_s = 3600;
static bool is_brief;

#define TIMEOUT (&(struct timespec){ timeout_s, 0 })
#define TIMEOUT_MS (timeout_s * 1000)

static void send_byte(struct waiter *waiter)
{
    MUST(write(waiter->far, "x", 1));
}

static void open_epoll(struct waiter *waiter)
{
    open_unix(waiter);
    int poller = (int)MUST(epoll_create1(0));
    MUST(epoll_ctl(poller, EPOLL_CTL_ADD, waiter->near, &(struct epoll_event){ EPOLLIN, { 0 } }));
    waiter->near = poller;
}

static long in_epoll_wait(struct waiter *waiter)
{
    return epoll_wait(waiter->near, &(struct epoll_event){ 0 }, 1, TIMEOUT_MS);
}

static long in_epoll_pwait(struct waiter *waiter)
{
    return epoll_pwait(waiter->near, &(struct epoll_event){ 0 }, 1, TIMEOUT_MS, &(sigset_t){ 0 });
}

static long in_poll(struct waiter *waiter)
{
    return poll(&(struct pollfd){ waiter->near, POLLIN, 0 }, 1, TIMEOUT_MS);
}

static long in_select(struct waiter *waiter)
{
    fd_set set;
    FD_ZERO(&set);
    FD_SET(waiter->near, &set);
    return select(waiter->near + 1, &set, NULL, NULL, &(struct timeval){ timeout_s, 0 });
}

static sigset_t awaited_signals;

static void block_signal(struct waiter *waiter)
{
    sigaddset(&awaited_signals, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &awaited_signals, NULL);
}

static long in_sigtimedwait(struct waiter *waiter)
{
    return sigtimedwait(&awaited_signals, NULL, TIMEOUT);
}

static void send_signal(struct waiter *waiter)
{
    pthread_kill(waiter->thread, SIGUSR1);
}

static int semaphore;

static void remove_semaphore(void)
{
    semctl(semaphore, 0, IPC_RMID);
}

static void open_semaphore(struct waiter *waiter)
{
    semaphore = (int)MUST(semget(IPC_PRIVATE, 1, 0600));
    atexit(remove_semaphore);
}

static long in_semtimedop(struct waiter *waiter)
{
    return semtimedop(semaphore, &(struct sembuf){ 0, -1, 0 }, 1, TIMEOUT);
}

static void post_semaphore(struct waiter *waiter)
{
    MUST(semop(semaphore, &(struct sembuf){ 0, 1, 0 }, 1));
}

static int futex_word;

static long in_futex(struct waiter *waiter)
{
    return syscall(SYS_futex, &futex_word, FUTEX_WAIT_PRIVATE, 0, TIMEOUT);
}

/* The word stays as it is, so that the result is the same if the wait is just being resumed. */
static void wake_futex(struct waiter *waiter)
{
    while (syscall(SYS_futex, &futex_word, FUTEX_WAKE_PRIVATE, 1) == 0)
        sched_yield();
}

static long in_nanosleep(struct waiter *waiter)
{
    struct timespec *left = TIMEOUT;
    return nanosleep(left, left); /* As sleep() does. */
}

static void on_signal(int number)
{
}

static void interrupt(struct waiter *waiter)
{
    sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = on_signal }, NULL);
    while (pthread_kill(waiter->thread, SIGUSR2) == 0 && !waiter->has_returned)
        sched_yield();
}

static aio_context_t context;

static void open_aio(struct waiter *waiter)
{
    open_unix(waiter);
    struct iocb request = { .aio_lio_opcode = IOCB_CMD_POLL,
                            .aio_fildes = (uint32_t)waiter->near,
                            .aio_buf = POLLIN };
    MUST(syscall(SYS_io_setup, 1, &context));
    MUST(syscall(SYS_io_submit, context, 1, &(struct iocb *){ &request }));
}

static long in_io_getevents(struct waiter *waiter)
{
    return syscall(SYS_io_getevents, context, 1, 1, &(struct io_event){ 0 }, TIMEOUT);
}

static struct io_uring_params ring;

static void open_ring(struct waiter *waiter)
{
    waiter->near = (int)MUST(syscall(SYS_io_uring_setup, 1, &ring));
}

static long in_io_uring_enter(struct waiter *waiter)
{
    struct __kernel_timespec timeout = { timeout_s, 0 };
    struct io_uring_getevents_arg argument = { .ts = (uintptr_t)&timeout };
    return syscall(SYS_io_uring_enter, waiter->near, 0, 1,
                   IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &argument, sizeof argument);
}

/* A new ring is full of zeros, which spell a request to do nothing. */
static void submit_to_ring(struct waiter *waiter)
{
    char *queue = mmap(NULL, ring.sq_off.array + sizeof(uint32_t), PROT_READ | PROT_WRITE,
                       MAP_SHARED, waiter->near, IORING_OFF_SQ_RING);
    MUST(queue);
    *(volatile uint32_t *)(queue + ring.sq_off.tail) = 1;
    MUST(syscall(SYS_io_uring_enter, waiter->near, 1, 0, 0, NULL, 0));
}

static int with_timeout(int socket, int option)
{
    struct timeval timeout = { timeout_s, 0 };
    MUST(setsockopt(socket, SOL_SOCKET, option, &timeout, sizeof timeout));
    return socket;
}

static long in_recv(struct waiter *waiter)
{
    return recv(with_timeout(waiter->near, SO_RCVTIMEO), &(char){ 0 }, 1, 0);
}

static long in_read(struct waiter *waiter)
{
    return read(with_timeout(waiter->near, SO_RCVTIMEO), &(char){ 0 }, 1);
}

static long in_accept(struct waiter *waiter)
{
    return accept(with_timeout(waiter->near, SO_RCVTIMEO), NULL, NULL) < 0 ? -1 : 0;
}

static void open_full(struct waiter *waiter)
{
    open_unix(waiter);
    while (send(waiter->near, "x", 1, MSG_DONTWAIT) == 1)
        continue;
}

static long in_send(struct waiter *waiter)
{
    return send(with_timeout(waiter->near, SO_SNDTIMEO), "x", 1, 0);
}

static void drain(struct waiter *waiter)
{
    while (recv(waiter->far, &(char){ 0 }, 1, MSG_DONTWAIT) == 1)
        continue;
}

static struct sockaddr_un busy_address = { .sun_family = AF_UNIX };
static socklen_t busy_address_size = sizeof busy_address;

/* A listener whose queue is full. An empty address asks the kernel to choose one. */
static void open_busy(struct waiter *waiter)
{
    struct sockaddr *address = (struct sockaddr *)&busy_address;
    set_ends(waiter, socket(AF_UNIX, SOCK_STREAM, 0), socket(AF_UNIX, SOCK_STREAM, 0));
    MUST(bind(waiter->far, address, sizeof busy_address.sun_family));
    MUST(getsockname(waiter->far, address, &busy_address_size));
    MUST(listen(waiter->far, 0));
    MUST(connect((int)MUST(socket(AF_UNIX, SOCK_STREAM, 0)), address, busy_address_size));
}

static long in_connect(struct waiter *waiter)
{
    return connect(with_timeout(waiter->near, SO_SNDTIMEO), (struct sockaddr *)&busy_address,
                   busy_address_size);
}

static void make_room(struct waiter *waiter)
{
    MUST(accept(waiter->far, NULL, NULL));
}

static struct waiter waiters[] = {
    { "epoll_wait", open_epoll, in_epoll_wait, send_byte, 1, 0 },
    { "epoll_pwait", open_epoll, in_epoll_pwait, send_byte, 1, 0 },
    { "poll", open_unix, in_poll, send_byte, 1, 0 },
    { "select", open_unix, in_select, send_byte, 1, 0 },
    { "sigtimedwait", block_signal, in_sigtimedwait, send_signal, SIGUSR1, -EAGAIN },
    { "semtimedop", open_semaphore, in_semtimedop, post_semaphore, 0, -EAGAIN },
    { "futex", NULL, in_futex, wake_futex, 0, -ETIMEDOUT },
    { "nanosleep", NULL, in_nanosleep, interrupt, -EINTR, 0 },
    { "epoll_wait and a handler", open_epoll, in_epoll_wait, interrupt, -EINTR, 0 },
    { "io_getevents", open_aio, in_io_getevents, send_byte, 1, 0 },
    { "recv", open_unix, in_recv, send_byte, 1, -EAGAIN },
    { "read", open_tcp, in_read, send_byte, 1, -EAGAIN },
    { "accept", open_listener, in_accept, connect_to_listener, 0, -EAGAIN },
    { "send", open_full, in_send, drain, 1, -EAGAIN },
    { "connect", open_busy, in_connect, make_room, 0, -EAGAIN },
    { "io_uring_enter", open_ring, in_io_uring_enter, submit_to_ring, 0, -ETIME },
};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* A socket counts its timeout in the kernel's ticks, and so may be one of them early. */
static long make_call(struct waiter *waiter)
{
    double start = now();
    long result = result_of(waiter);
    if (is_brief ? now() - start < timeout_s - 0.02 : !waiter->may_finish)
        fail(waiter, "returned %ld too early, after %.3f s", result, now() - start);
    if (is_brief)
        waiter->expected = waiter->timed_out;
    return result;
}

static void advance(struct waiter *waiter)
{
}

/* Containers often forbid io_uring. */
static bool has_io_uring(void)
{
    struct io_uring_params parameters = { 0 };
    return syscall(SYS_io_uring_setup, 1, &parameters) >= 0 &&
           parameters.features & IORING_FEAT_EXT_ARG;
}

int main(int argc, char **argv)
{
    is_brief = has_argument(argv, "brief");
    if (is_brief)
        timeout_s = has_argument(argv, "emulated") ? 6 : 1;
    return run_waiters(waiters, COUNT_OF(waiters) - !has_io_uring(), argv);
}
