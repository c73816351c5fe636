/* Just enough of ptrace for run control to attach, resume, step and see stops. */
#include <assert.h>
#include <elf.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/procfs.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/bytes.h"
#include "stub/linux/host.h"
#include "tests/fuzz/fake.h"

/* After this many resumes the program blocks for good, so that every input comes to rest. */
enum {
    RESUMES_MAX = 32
};

static struct fake_thread {
    bool traced, stopped, gone;
    siginfo_t signal;
    siginfo_t report; /* For waitid, if it has a pid. */
    elf_gregset_t general;
    elf_fpregset_t floating;
} threads[FAKE_THREAD_COUNT];

static struct {
    int memory;
    uint64_t script;
    unsigned resumes;
} process = { .memory = -1 };

static pid_t tid_of(const struct fake_thread *thread)
{
    return FAKE_PID + (pid_t)(thread - threads);
}

bool fake_thread_exists(pid_t tid)
{
    return tid >= FAKE_PID && tid - FAKE_PID < FAKE_THREAD_COUNT && !threads[tid - FAKE_PID].gone;
}

int fake_memory_fd(void)
{
    return process.memory;
}

static long fail(int errnum)
{
    errno = errnum;
    return -1;
}

long refused(void)
{
    return fail(EPERM);
}

static void report(struct fake_thread *thread, int code, int status)
{
    thread->report = (siginfo_t){ .si_signo = SIGCHLD, .si_code = code };
    thread->report.si_pid = thread->traced ? tid_of(thread) : 0;
    thread->report.si_status = status;
    raise(SIGCHLD);
}

static void stop(struct fake_thread *thread, int number, int code)
{
    thread->stopped = true;
    thread->signal = (siginfo_t){ .si_signo = number, .si_code = code };
    report(thread, CLD_TRAPPED, code >> 8 > 0 ? code : number);
}

static void end_process(int code, int status)
{
    for (struct fake_thread *thread = threads; thread < threads + FAKE_THREAD_COUNT; thread++) {
        if (!thread->gone)
            report(thread, code, status);
        thread->gone = true;
    }
}

static void set_register(struct fake_thread *thread, const struct reg *reg, uint64_t value)
{
    store_le((char *)thread->general + reg->regset_offset, reg->size, value);
}

/* The si_code that this host gives such a SIGTRAP. */
static int trap_code(enum trap_cause cause)
{
    siginfo_t info = { .si_signo = SIGTRAP, .si_code = TRAP_BRKPT };
    while (host_trap_cause(&info) != cause)
        info.si_code++;
    return info.si_code;
}

/* The code is one loop of instructions as wide as a trap. False if it has no trap in it. */
static bool run_code(struct fake_thread *thread, bool single_step)
{
    thread->stopped = true;
    const struct reg_layout *layout = host_register_layout(tid_of(thread));
    const struct trap *trap = layout->arch->traps;
    uint64_t pc = load_le((char *)thread->general + layout->pc->regset_offset, layout->pc->size);
    for (unsigned left = FAKE_CODE_END - FAKE_CODE_START; left > 0; left--) {
        uint8_t bytes[TRAP_MAX_SIZE];
        bool trapped = pread(process.memory, bytes, trap->size, (off_t)pc) == trap->size &&
                       memcmp(bytes, trap->bytes, trap->size) == 0;
        pc += trapped ? layout->arch->trap_advance : trap->size;
        if (!trapped && pc >= FAKE_CODE_END)
            pc = FAKE_CODE_START;
        if (trapped || single_step) {
            set_register(thread, layout->pc, pc);
            stop(thread, SIGTRAP, trap_code(trapped ? TRAP_CAUSE_INSTRUCTION : TRAP_CAUSE_STEP));
            return true;
        }
    }
    return false;
}

static void resume(struct fake_thread *thread, bool single_step)
{
    thread->stopped = false;
    thread->report.si_pid = 0;
    if (process.resumes == RESUMES_MAX)
        return;
    uint64_t choice = process.script >> 2 * process.resumes++ & 3;
    if (single_step || choice == 0)
        thread->stopped = run_code(thread, single_step);
    else if (choice == 1)
        stop(thread, SIGUSR1, SI_USER);
    else if (choice == 2)
        end_process(CLD_EXITED, 7);
}

static long move_regset(struct fake_thread *thread, bool write, long note, struct iovec *vector)
{
    if (note != NT_PRSTATUS && note != NT_PRFPREG)
        return fail(EINVAL);
    void *set = note == NT_PRSTATUS ? (void *)thread->general : &thread->floating;
    size_t size = note == NT_PRSTATUS ? sizeof thread->general : sizeof thread->floating;
    vector->iov_len = MIN(vector->iov_len, size);
    memcpy(write ? set : vector->iov_base, write ? vector->iov_base : set, vector->iov_len);
    return 0;
}

static long serve_stopped(struct fake_thread *thread, int request, long address, void *data)
{
    switch (request) {
    case PTRACE_GETREGSET:
    case PTRACE_SETREGSET:
        return move_regset(thread, request == PTRACE_SETREGSET, address, data);
    case PTRACE_GETSIGINFO:
        *(siginfo_t *)data = thread->signal;
        return 0;
    case PTRACE_SETSIGINFO:
        thread->signal = *(siginfo_t *)data;
        return 0;
    case PTRACE_CONT:
    case PTRACE_SYSCALL:
    case PTRACE_SINGLESTEP:
        resume(thread, request == PTRACE_SINGLESTEP);
        return 0;
    case PTRACE_DETACH:
        thread->traced = thread->stopped = false;
        return 0;
    case PTRACE_POKEUSER:
    case PTRACE_PEEKSIGINFO:
        return 0;
    default:
        return fail(EIO);
    }
}

long fake_ptrace(int request, pid_t tid, long address, void *data)
{
    if (!fake_thread_exists(tid))
        return fail(ESRCH);
    struct fake_thread *thread = &threads[tid - FAKE_PID];
    if (request == PTRACE_SEIZE) {
        thread->traced = true;
        return 0;
    }
    if (thread->traced && request == PTRACE_INTERRUPT) {
        if (!thread->stopped)
            stop(thread, SIGTRAP, PTRACE_EVENT_STOP << 8 | SIGTRAP);
        return 0;
    }
    return thread->stopped ? serve_stopped(thread, request, address, data) : fail(ESRCH);
}

/* The leader comes last, as its exit must. */
int fake_waitid(int type, id_t tid, siginfo_t *info, int options UNUSED)
{
    info->si_pid = 0;
    for (size_t i = FAKE_THREAD_COUNT; i-- > 0 && !info->si_pid;) {
        if (type == P_ALL || (pid_t)tid == tid_of(&threads[i])) {
            *info = threads[i].report;
            threads[i].report.si_pid = 0;
        }
    }
    return 0;
}

int fake_kill(pid_t pid, int number)
{
    if (!fake_thread_exists(pid))
        return (int)fail(ESRCH);
    if (number == SIGKILL)
        end_process(CLD_KILLED, SIGKILL);
    return 0;
}

int fake_tgkill(pid_t pid, pid_t tid, int number)
{
    return pid == FAKE_PID ? fake_kill(tid, number) : (int)fail(ESRCH);
}

ssize_t fake_process_vm_readv(pid_t tid, const struct iovec *local, unsigned long count,
                              const struct iovec *remote)
{
    return fake_thread_exists(tid)
               ? preadv(process.memory, local, (int)count, (off_t)remote->iov_base)
               : fail(ESRCH);
}

ssize_t fake_process_vm_writev(pid_t tid, const struct iovec *local, unsigned long count,
                               const struct iovec *remote)
{
    return fake_thread_exists(tid)
               ? pwritev(process.memory, local, (int)count, (off_t)remote->iov_base)
               : fail(ESRCH);
}

void fake_process_start(uint64_t script)
{
    cleanup_close(&process.memory);
    process.memory = memfd_create("memory", MFD_ALLOW_SEALING);
    bool made = ftruncate(process.memory, FAKE_MEMORY_SIZE) == 0 &&
                fcntl(process.memory, F_ADD_SEALS, F_SEAL_GROW) == 0;
    assert(made);
    process.script = script;
    process.resumes = 0;
    for (struct fake_thread *thread = threads; thread < threads + FAKE_THREAD_COUNT; thread++) {
        *thread = (struct fake_thread){ .stopped = true };
        const struct reg_layout *layout = host_register_layout(tid_of(thread));
        assert(layout); /* Or the calls have not been redirected, and no input may be run. */
        set_register(thread, layout->pc, FAKE_CODE_START);
        set_register(thread, layout->sp, FAKE_MEMORY_SIZE - 0x100);
        thread->stopped = false;
    }
}

ALIAS(refused_fork, refused);
ALIAS(refused_execvpe, refused);
ALIAS(refused_sigqueue, refused);
ALIAS(refused_syscall, refused);
ALIAS(refused_tcsetpgrp, refused);
