/* Just enough of ptrace for run control to attach, resume, step and see stops. */
#include <assert.h>
#include <elf.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/procfs.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/bytes.h"
#include "dwarf/file/elffile.h"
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
    struct span code;
    struct buffer maps, auxv, text; /* Of the subject. */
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

/* One that the subject has of its own is a part of some longer instruction. */
static bool has_trap_at(uint64_t pc, const struct trap *trap)
{
    uint8_t bytes[TRAP_MAX_SIZE];
    uint64_t offset = pc - process.code.start;
    return pread(process.memory, bytes, trap->size, (off_t)pc) == trap->size &&
           memcmp(bytes, trap->bytes, trap->size) == 0 &&
           (offset >= process.text.size || (uint8_t)process.text.data[offset] != bytes[0]);
}

/* The code is one loop of instructions as wide as a trap. False if it has no trap in it. */
static bool run_code(struct fake_thread *thread, bool single_step)
{
    thread->stopped = true;
    const struct reg_layout *layout = host_register_layout(tid_of(thread));
    const struct trap *trap = layout->arch->traps;
    uint64_t pc = load_le((char *)thread->general + layout->pc->regset_offset, layout->pc->size);
    for (uint64_t left = process.code.end - process.code.start; left > 0; left--) {
        bool trapped = has_trap_at(pc, trap);
        pc += trapped ? layout->arch->trap_advance : trap->size;
        if (!trapped && pc >= process.code.end)
            pc = process.code.start;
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

static void enter_code(struct span code)
{
    process.code = code;
    for (struct fake_thread *thread = threads; thread < threads + FAKE_THREAD_COUNT; thread++) {
        *thread = (struct fake_thread){ .stopped = true };
        const struct reg_layout *layout = host_register_layout(tid_of(thread));
        assert(layout); /* Or the calls have not been redirected, and no input may be run. */
        set_register(thread, layout->pc, code.start);
        set_register(thread, layout->sp, FAKE_STACK_END - 0x200);
        set_register(thread, layout->fp, FAKE_STACK_END - 0x100);
        thread->stopped = false;
    }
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
    buffer_free(&process.maps);
    buffer_free(&process.auxv);
    buffer_free(&process.text);
    enter_code((struct span){ FAKE_CODE_START, FAKE_CODE_END });
}

static void load_segment(const struct elf_file *file, const GElf_Phdr *segment)
{
    uint64_t start = FAKE_SUBJECT_START + segment->p_vaddr, slack = start % SMALLEST_PAGE_SIZE;
    ssize_t written = pwrite(process.memory, elf_rawfile(file->elf, NULL) + segment->p_offset,
                             segment->p_filesz, (off_t)start);
    assert(written >= 0);
    buffer_printf(&process.maps, "%jx-%jx r%c%cp %08jx 08:01 %ju /subject.so\n",
                  (uintmax_t)(start - slack),
                  (uintmax_t)roundup(start + segment->p_memsz, (uint64_t)SMALLEST_PAGE_SIZE),
                  segment->p_flags & PF_W ? 'w' : '-', segment->p_flags & PF_X ? 'x' : '-',
                  (uintmax_t)(segment->p_offset - slack), (uintmax_t)file->status.st_ino);
}

void fake_process_load_subject(void)
{
    AUTO_CLOSE int fd = open(fuzz_subject_path(), O_RDONLY);
    AUTO_ELF_FILE struct elf_file file = { 0 };
    AUTO_ELF_HEADERS struct elf_headers headers = { 0 };
    GElf_Shdr text = { 0 };
    bool is_open = !elf_file_from_fd(fd, "", &file) && elf_headers_of(file.elf, &headers) &&
                   elf_section(file.elf, ".text", &text);
    assert(is_open);
    for (size_t i = 0; i < headers.segment_count; i++) {
        if (headers.segments[i].p_type == PT_LOAD)
            load_segment(&file, &headers.segments[i]);
    }
    uint64_t start = FAKE_SUBJECT_START + text.sh_addr;
    const uint64_t auxv[] = { AT_ENTRY, start, AT_NULL, 0 };
    buffer_add(&process.text, elf_rawfile(file.elf, NULL) + text.sh_offset, text.sh_size);
    buffer_add(&process.auxv, auxv, sizeof auxv);
    enter_code((struct span){ start, start + text.sh_size });
}

void fake_process_describe(const char *name, struct buffer *text)
{
    if (strcmp(name, "maps") == 0)
        buffer_add(text, process.maps.data, process.maps.size);
    if (strcmp(name, "auxv") == 0)
        buffer_add(text, process.auxv.data, process.auxv.size);
}

ALIAS(refused_fork, refused);
ALIAS(refused_execvpe, refused);
ALIAS(refused_sigqueue, refused);
ALIAS(refused_syscall, refused);
ALIAS(refused_tcsetpgrp, refused);
ALIAS(refused_waitpid, refused);
ALIAS(refused_bind, refused);
ALIAS(refused_connect, refused);
ALIAS(refused_openpty, refused);
ALIAS(refused_access, refused);
ALIAS(refused_stat, refused);
ALIAS(refused_lstat, refused);
ALIAS(refused_unlink, refused);
ALIAS(refused_getxattr, refused);
ALIAS(refused_mkostemp, refused);
