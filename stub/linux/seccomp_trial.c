#include "stub/linux/seccomp_trial.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/macros.h"

enum {
    PATIENCE_MS = 2000, /* A filter can hand a call to a supervisor, which may never answer. */
    REMEMBERED_COUNT = 64,
};

/* What the child passes as an argument. */
enum stand_in {
    AS_INTENDED, /* Or 0, where it is not known. */
    ZERO,
    ONE,
    SIGNAL_SET_SIZE,
    PAGE_LENGTH,
    ZEROED_PAGE,
    FREE_PAGE,
    MEMORY_FILE,
    OWN_PID,
    ONE_VECTOR,
};

static const struct trial {
    long number;
    uint8_t arguments[SYSCALL_ARGUMENT_COUNT];
    int usual_error; /* With these arguments. */
} trials[] = {
    { SYS_memfd_create, .arguments = { ZEROED_PAGE } },
    { SYS_mmap, .arguments = { FREE_PAGE, PAGE_LENGTH, [4] = MEMORY_FILE, ZERO } },
    { SYS_munmap, .arguments = { FREE_PAGE, PAGE_LENGTH } },
    { SYS_mprotect, .arguments = { ZEROED_PAGE, PAGE_LENGTH } },
    { SYS_madvise, .arguments = { ZEROED_PAGE, PAGE_LENGTH } },
    { SYS_ftruncate, .arguments = { MEMORY_FILE, PAGE_LENGTH } },
    { SYS_close, .arguments = { MEMORY_FILE } },
    { SYS_rt_sigprocmask, .arguments = { AS_INTENDED, ZERO, ZEROED_PAGE, SIGNAL_SET_SIZE } },
    { .number = SYS_getpid },
    { .number = SYS_gettid },
    { .number = SYS_sched_yield },
    { SYS_clock_gettime, .arguments = { AS_INTENDED, ZEROED_PAGE } },
    { SYS_futex, { ZEROED_PAGE, AS_INTENDED, ONE, ZEROED_PAGE }, .usual_error = EAGAIN },
    { SYS_restart_syscall, .usual_error = EINTR },
    { SYS_process_vm_readv, .arguments = { OWN_PID, ONE_VECTOR, ONE, ONE_VECTOR, ONE } },
};

static const struct trial *trial_of(const struct intended_call *call)
{
    for (size_t i = 0; i < COUNT_OF(trials); i++) {
        if ((uint64_t)trials[i].number == call->number)
            return &trials[i];
    }
    return NULL;
}

static void *new_page(void)
{
    return mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static uint64_t make_stand_in(enum stand_in kind, uint64_t intended)
{
    static char byte;
    static const struct iovec vector = { &byte, 1 };
    const uint64_t numbers[] = {
        [AS_INTENDED] = intended,
        [ONE] = 1,
        [SIGNAL_SET_SIZE] = sizeof(uint64_t),
        [PAGE_LENGTH] = (uint64_t)getpagesize(),
        [ONE_VECTOR] = (uintptr_t)&vector,
    };
    if (kind == MEMORY_FILE)
        return (uint64_t)memfd_create("", 0);
    if (kind == OWN_PID)
        return (uint64_t)getpid();
    if (kind != ZEROED_PAGE && kind != FREE_PAGE)
        return numbers[kind];
    void *page = new_page();
    if (kind == FREE_PAGE)
        munmap(page, 1);
    return (uintptr_t)page;
}

static bool try_call(const struct intended_call *call)
{
    const struct trial *trial = trial_of(call);
    uint64_t a[SYSCALL_ARGUMENT_COUNT];
    for (size_t i = 0; i < COUNT_OF(a); i++)
        a[i] = make_stand_in(trial->arguments[i], call->arguments[i]);
    if (trial->number == SYS_mmap && !(a[3] & MAP_TYPE))
        a[3] |= MAP_PRIVATE;
    if (trial->number == SYS_restart_syscall) /* Forget any wait that dwstub had interrupted. */
        nanosleep(&(struct timespec){ 0 }, NULL);
    return syscall(trial->number, a[0], a[1], a[2], a[3], a[4], a[5]) != -1 ||
           errno == trial->usual_error;
}

/* Writes a byte for each call that passes, up to the first that does not. All signals are blocked,
 * so a SIGSYS kills it without running a handler of dwstub's. */
static _Noreturn void run_child(int fd, const struct intended_call *calls, size_t count)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
    prctl(PR_SET_DUMPABLE, 0);
    for (size_t i = 0; i < count; i++) {
        if (!try_call(&calls[i]) || write(fd, "", 1) != 1)
            break;
    }
    _exit(0);
}

static pid_t start_child(int fd, const struct intended_call *calls, size_t count)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t child = fork();
    if (child == 0)
        run_child(fd, calls, count);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return child;
}

static struct answer {
    struct intended_call call;
    bool passes;
} answers[REMEMBERED_COUNT];
static size_t answer_count;

static const struct answer *recall(const struct intended_call *call)
{
    for (size_t i = 0; i < MIN(answer_count, REMEMBERED_COUNT); i++) {
        if (answers[i].call.number == call->number &&
            !memcmp(answers[i].call.arguments, call->arguments, sizeof call->arguments))
            return &answers[i];
    }
    return NULL;
}

static bool is_readable_soon(int fd)
{
    int ready;
    do
        ready = poll(&(struct pollfd){ fd, .events = POLLIN }, 1, PATIENCE_MS);
    while (ready < 0 && errno == EINTR);
    return ready > 0;
}

static bool try_in_child(const struct intended_call *calls, size_t count)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    pid_t child = start_child(ends[1], calls, count);
    close(ends[1]);
    bool passes = child > 0;
    for (size_t i = 0; passes && i < count && (passes = is_readable_soon(ends[0])); i++) {
        passes = read(ends[0], &(char){ 0 }, 1) == 1;
        answers[answer_count++ % REMEMBERED_COUNT] = (struct answer){ calls[i], passes };
    }
    close(ends[0]);
    if (child > 0 && kill(child, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    return passes;
}

/* The call with only those arguments that the child takes from it. */
static struct intended_call essence_of(const struct intended_call *call, const struct trial *trial)
{
    struct intended_call essence = { .number = call->number };
    for (size_t i = 0; i < SYSCALL_ARGUMENT_COUNT; i++) {
        if (trial->arguments[i] == AS_INTENDED && call->known & 1U << i)
            essence.arguments[i] = call->arguments[i];
    }
    return essence;
}

bool seccomp_trial_passes(const struct intended_call *calls, size_t count)
{
    AUTO_ARRAY UT_array untried = ARRAY_OF(struct intended_call);
    for (size_t i = 0; i < count; i++) {
        const struct trial *trial = trial_of(&calls[i]);
        if (!trial)
            return false;
        struct intended_call essence = essence_of(&calls[i], trial);
        const struct answer *answer = recall(&essence);
        if (answer && !answer->passes)
            return false;
        if (!answer)
            utarray_push_back(&untried, &essence);
    }
    return utarray_len(&untried) == 0 ||
           try_in_child(utarray_front(&untried), utarray_len(&untried));
}
