#include "stub/linux/write_log.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/alloc.h"
#include "base/bytes.h"
#include "stub/linux/procfs.h"

enum {
    ALL_RINGS_SIZE = 64 << 20, /* Or as much less as the user may lock. */
    RING_MIN_SIZE = 64 << 10,
    OPEN_MAX_TRIES = 5,
    MAX_REGISTERS = 33,
};

/* The kernel's registers, in the order of its bits. One with an empty name is skipped. */
static const struct register_order {
    const struct arch *arch;
    const char *names[MAX_REGISTERS];
} orders[] = {
    { &arch_x86_64,
      { "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp", "rsp", "rip", "eflags", "",    "",
        "",    "",    "",    "",    "r8",  "r9",  "r10", "r11", "r12", "r13",    "r14", "r15" } },
    { &arch_i386, { "eax", "ebx", "ecx", "edx", "esi", "edi", "ebp", "esp", "eip", "eflags" } },
    { &arch_aarch64,
      { "x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",  "x9",  "x10",
        "x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",
        "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp",  "pc" } },
};

/* Events that new threads inherit need one for each processor. */
struct ring {
    int fd;
    struct perf_event_mmap_page *head;
    size_t size; /* Of the mapping. */
};

struct write_log {
    pid_t pid;
    const struct register_order *order;
    struct perf_event_attr attributes;
    UT_array fds;       /* int */
    UT_array rings;     /* struct ring */
    uint64_t accounted; /* The writes that the rings have held or told of. */
};

static void close_events(struct write_log *log)
{
    ARRAY_EACH(const struct ring, ring, &log->rings)
        munmap(ring->head, ring->size);
    ARRAY_EACH(const int, fd, &log->fds)
        close(*fd);
    array_free(&log->rings);
    array_free(&log->fds);
}

void write_log_close(struct write_log *log)
{
    if (log)
        close_events(log);
    free(log);
}

/* Before Linux 5.13, children and the program after an exec have the event too. It takes a
 * privilege to see the writes that a system call makes. */
static int open_event(struct write_log *log, pid_t tid, int processor)
{
    struct perf_event_attr *attributes = &log->attributes;
    int fd =
        (int)syscall(SYS_perf_event_open, attributes, tid, processor, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0 && errno == EINVAL && attributes->inherit_thread) {
        attributes->inherit_thread = attributes->remove_on_exec = false;
        return open_event(log, tid, processor);
    }
    if (fd < 0 && (errno == EACCES || errno == EPERM) && !attributes->exclude_kernel) {
        attributes->exclude_kernel = true;
        return open_event(log, tid, processor);
    }
    if (fd >= 0)
        utarray_push_back(&log->fds, &fd);
    return fd;
}

static bool map_ring(struct write_log *log, int fd, int processors)
{
    size_t size = ALL_RINGS_SIZE;
    while (size > RING_MIN_SIZE && size * (size_t)processors > ALL_RINGS_SIZE)
        size /= 2;
    for (; size >= RING_MIN_SIZE; size /= 2) {
        struct ring ring = { fd, .size = size + (size_t)getpagesize() };
        ring.head = mmap(NULL, ring.size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (ring.head != MAP_FAILED) {
            utarray_push_back(&log->rings, &ring);
            return true;
        }
    }
    return false;
}

static struct error *explain(int errnum)
{
    if (errnum == ENOSPC)
        return error_new(ERROR_LIMIT,
                         "the processor has no debug register left; watch fewer things");
    if (errnum == EMFILE)
        return error_new(ERROR_UNSUPPORTED,
                         "it takes a descriptor for each thread and processor; raise 'ulimit -n'");
    return error_new(
        ERROR_DENIED,
        "the kernel refuses perf_event_open (%s); see the sysctl kernel.perf_event_paranoid",
        strerror(errnum));
}

/* A thread may have exited, and a processor may be offline. */
static struct error *open_events(struct write_log *log, const UT_array *tids)
{
    int processors = (int)sysconf(_SC_NPROCESSORS_CONF);
    for (int processor = 0; processor < processors; processor++) {
        int first = -1;
        ARRAY_EACH(const pid_t, tid, tids) {
            int fd = open_event(log, *tid, processor);
            if (fd < 0 && (errno == ESRCH || errno == ENODEV))
                continue;
            if (fd < 0 || (first < 0 ? !map_ring(log, fd, processors)
                                     : ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, first) != 0))
                return explain(errno);
            first = first < 0 ? fd : first;
        }
    }
    return utarray_len(&log->rings) ? NULL : explain(ENODEV);
}

/* A thread that is born meanwhile may have inherited an event or not, and must not have two. */
static struct error *open_for_all_threads(struct write_log *log)
{
    for (int tries = 0; tries < OPEN_MAX_TRIES; tries++) {
        close_events(log);
        AUTO_ARRAY UT_array before = procfs_list(log->pid, "task");
        TRY(open_events(log, &before));
        AUTO_ARRAY UT_array after = procfs_list(log->pid, "task");
        const pid_t *was_last = utarray_back(&before), *is_last = utarray_back(&after);
        if (!was_last || !is_last || *was_last == *is_last)
            break;
    }
    return NULL;
}

struct error *write_log_open(pid_t pid, const struct arch *arch, uint64_t address, size_t size,
                             struct write_log **opened)
{
    const struct register_order *order = orders;
    while (order < orders + COUNT_OF(orders) && order->arch != arch)
        order++;
    if (order == orders + COUNT_OF(orders))
        return error_new(ERROR_UNSUPPORTED, "the writes of %s programs cannot be logged",
                         arch->name);
    struct write_log *log = NEW(struct write_log);
    *log = (struct write_log){ pid, order, .fds = ARRAY_OF(int), .rings = ARRAY_OF(struct ring) };
    log->attributes = (struct perf_event_attr){
        .type = PERF_TYPE_BREAKPOINT,
        .size = sizeof log->attributes,
        .sample_period = 1,
        .sample_type =
            PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .inherit = true,
        .inherit_thread = true,
        .remove_on_exec = true,
        .exclude_hv = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
        .bp_type = HW_BREAKPOINT_W,
        .bp_addr = address,
        .bp_len = size,
        .sample_stack_user = WRITE_LOG_STACK_SIZE,
    };
    for (size_t i = 0; i < MAX_REGISTERS && order->names[i]; i++)
        log->attributes.sample_regs_user |= (uint64_t)(order->names[i][0] != '\0') << i;
    struct error *error = open_for_all_threads(log);
    if (error)
        write_log_close(TAKE(log));
    *opened = log;
    return error;
}

/* Reads at *at, which it advances. */
static void read_ring(const struct ring *ring, uint64_t *at, void *bytes, size_t size)
{
    const char *data = (const char *)ring->head + ring->head->data_offset;
    size_t start = *at % ring->head->data_size, first = MIN(size, ring->head->data_size - start);
    memcpy(bytes, data + start, first);
    memcpy((char *)bytes + first, data, size - first);
    *at += size;
}

static uint64_t read_word(const struct ring *ring, uint64_t *at)
{
    uint64_t word;
    read_ring(ring, at, &word, sizeof word);
    return word;
}

static bool read_sample(const struct write_log *log, const struct ring *ring, uint64_t at,
                        struct logged_write *write)
{
    uint64_t ids = read_word(ring, &at);
    write->tid = (pid_t)(ids >> 32);
    write->time_ns = read_word(ring, &at);
    if ((pid_t)ids != log->pid || read_word(ring, &at) == PERF_SAMPLE_REGS_ABI_NONE)
        return false;
    const struct reg_layout *layout = reg_layout_baseline(log->order->arch);
    write->registers =
        (struct regfile){ layout, .images = { xcalloc(1, layout->regsets[REGSET_GENERAL].size) },
                          .loaded = 1U << REGSET_GENERAL };
    for (size_t i = 0; i < MAX_REGISTERS && log->order->names[i]; i++) {
        if (log->order->names[i][0])
            regfile_set(&write->registers, reg_by_name(layout, log->order->names[i]),
                        read_word(ring, &at));
    }
    uint64_t room = read_word(ring, &at), end = at + room;
    write->stack_size = room ? read_word(ring, &end) : 0;
    write->stack = xmalloc(write->stack_size);
    read_ring(ring, &at, write->stack, write->stack_size);
    return true;
}

static uint64_t head_of(const struct ring *ring)
{
    return __atomic_load_n(&ring->head->data_head, __ATOMIC_ACQUIRE);
}

static void take_from(struct write_log *log, const struct ring *ring, UT_array *writes,
                      struct write_loss *loss)
{
    uint64_t first = ring->head->data_tail, tail = first, last_ns = 0;
    for (uint64_t head = head_of(ring); tail < head;) {
        struct perf_event_header header;
        uint64_t at = tail;
        read_ring(ring, &at, &header, sizeof header);
        struct logged_write write = { 0 };
        if (header.type == PERF_RECORD_LOST) {
            at += sizeof(uint64_t);
            uint64_t count = read_word(ring, &at);
            loss->count += count;
            log->accounted += count;
            loss->since_ns = MIN(loss->since_ns, last_ns);
        } else if (header.type == PERF_RECORD_SAMPLE && read_sample(log, ring, at, &write)) {
            utarray_push_back(writes, &write);
            last_ns = write.time_ns;
        }
        log->accounted += header.type == PERF_RECORD_SAMPLE;
        tail += header.size;
    }
    if (head_of(ring) - first + UINT64_C(2) * WRITE_LOG_STACK_SIZE > ring->head->data_size)
        loss->since_ns = MIN(loss->since_ns, last_ns);
    __atomic_store_n(&ring->head->data_tail, tail, __ATOMIC_RELEASE);
}

struct write_loss write_log_take(struct write_log *log, UT_array *writes)
{
    struct write_loss loss = { .since_ns = UINT64_MAX };
    ARRAY_EACH(const struct ring, ring, &log->rings)
        take_from(log, ring, writes, &loss);
    return loss;
}

void write_log_stop(struct write_log *log)
{
    ARRAY_EACH(const int, fd, &log->fds)
        ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
}

/* An event's count includes those of the threads that inherited it. */
uint64_t write_log_take_untold(struct write_log *log)
{
    uint64_t total = 0, count;
    ARRAY_EACH(const int, fd, &log->fds)
        total += read(*fd, &count, sizeof count) == sizeof count ? count : 0;
    uint64_t untold = total - MIN(total, log->accounted);
    log->accounted += untold;
    return untold;
}

bool write_log_sees_kernel(const struct write_log *log)
{
    return !log->attributes.exclude_kernel;
}

bool write_log_is_empty(const struct write_log *log)
{
    ARRAY_EACH(const struct ring, ring, &log->rings) {
        if (head_of(ring) != ring->head->data_tail)
            return false;
    }
    return true;
}
