/* Each test is a process of its own, so the filters that it installs end with it. */
#include <errno.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "stub/linux/ptrace.h"
#include "stub/linux/seccomp_filter.h"
#include "tests/unit/unit.h"

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define UNLESS_EQUAL_SKIP(number, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, count)
#define RETURN(verdict) BPF_STMT(BPF_RET | BPF_K, verdict)

static const struct intended_call usual_calls[] = {
    { SYS_memfd_create, { [1] = MFD_CLOEXEC }, .known = 2 },
    { SYS_mmap, { [2] = PROT_READ | PROT_EXEC, MAP_SHARED | MAP_FIXED_NOREPLACE }, .known = 12 },
    { SYS_madvise, { [2] = MADV_DONTFORK }, .known = 4 },
    { SYS_futex, { [1] = FUTEX_WAIT }, .known = 2 },
    { SYS_rt_sigprocmask, { SIG_SETMASK }, .known = 1 },
    { SYS_clock_gettime, { CLOCK_MONOTONIC }, .known = 1 },
    { .number = SYS_munmap },
    { .number = SYS_mprotect },
    { .number = SYS_ftruncate },
    { .number = SYS_close },
    { .number = SYS_getpid },
    { .number = SYS_gettid },
    { .number = SYS_sched_yield },
    { .number = SYS_restart_syscall },
    { .number = SYS_process_vm_readv },
};

static const struct intended_call dumping_advice = { SYS_madvise, { [2] = MADV_DONTDUMP }, 4 };

static void install(const struct sock_filter *program, size_t length)
{
    struct sock_fprog whole = { (unsigned short)length, (struct sock_filter *)program };
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &whole))
        abort();
}

static void punish_dumping_advice(uint32_t verdict)
{
    const struct sock_filter program[] = {
        LOAD(nr),        UNLESS_EQUAL_SKIP(SYS_madvise, 3),
        LOAD(args[2]),   UNLESS_EQUAL_SKIP(MADV_DONTDUMP, 1),
        RETURN(verdict), RETURN(SECCOMP_RET_ALLOW),
    };
    install(program, COUNT_OF(program));
}

static void add_nothing(void)
{
}

static void add_harmless_filter(void)
{
    punish_dumping_advice(SECCOMP_RET_ALLOW);
}

static void add_harsh_filter_first(void)
{
    punish_dumping_advice(SECCOMP_RET_KILL_PROCESS);
    add_harmless_filter();
}

static void become_strict(void)
{
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
}

/* A stopped tracee that has done this. It dies with the test. */
static pid_t start_target(void (*prepare)(void))
{
    int ends[2];
    char byte = 0;
    ck_assert_int_eq(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        close(ends[0]);
        prepare();
        while (write(ends[1], &byte, 1) == 1) /* Strict mode has no other way to wait. */
            ;
        _exit(1);
    }
    ck_assert_int_eq(read(ends[0], &byte, 1), 1);
    ck_assert(ptrace_seize(child, true) && ptrace_interrupt(child));
    ck_assert_int_eq(waitpid(child, NULL, __WALL), child);
    return child;
}

static bool allows_usual_calls(pid_t tid)
{
    return seccomp_allows(tid, usual_calls, COUNT_OF(usual_calls));
}

TEST(seccomp, without_a_filter_of_its_own_all_is_allowed)
{
    ck_assert(allows_usual_calls(start_target(add_nothing)));
}

TEST(seccomp, strict_mode_allows_nothing)
{
    ck_assert(!allows_usual_calls(start_target(become_strict)));
}

TEST(seccomp, every_filter_is_read_where_that_is_permitted)
{
    static struct sock_filter program[BPF_MAXINSNS];
    pid_t target = start_target(add_harsh_filter_first);
    ck_assert(allows_usual_calls(target) == (ptrace_get_seccomp_filter(target, 0, program) > 0));
    ck_assert(!seccomp_allows(target, &dumping_advice, 1));
}

static const uint32_t punishments[] = {
    SECCOMP_RET_KILL_PROCESS,  SECCOMP_RET_KILL_THREAD, SECCOMP_RET_TRAP,
    SECCOMP_RET_ERRNO | EPERM, SECCOMP_RET_TRACE,
};

TEST_EACH(seccomp, an_inherited_filter_is_tried, COUNT_OF(punishments))
{
    punish_dumping_advice(punishments[_i]);
    pid_t target = start_target(add_nothing);
    for (int time = 0; time < 2; time++) {
        ck_assert(!seccomp_allows(target, &dumping_advice, 1));
        ck_assert(allows_usual_calls(target));
    }
    ck_assert(!seccomp_allows(target, &(struct intended_call){ .number = SYS_reboot }, 1));
    ck_assert_int_eq(waitpid(-1, NULL, WNOHANG | __WALL), 0);
}

TEST(seccomp, a_filter_that_can_be_neither_read_nor_tried_allows_nothing)
{
    add_harmless_filter();
    ck_assert(!allows_usual_calls(start_target(add_harmless_filter)));
}

TEST(seccomp, what_is_not_known_goes_both_ways)
{
    const struct sock_filter by_argument[] = {
        LOAD(args[1]),
        UNLESS_EQUAL_SKIP(7, 1),
        RETURN(SECCOMP_RET_TRAP),
        RETURN(SECCOMP_RET_LOG),
    };
    struct intended_call call = { .arguments = { 7, 8 }, .known = 1 };
    ck_assert(!seccomp_filter_allows(by_argument, COUNT_OF(by_argument), &call));
    call.known = 2;
    ck_assert(seccomp_filter_allows(by_argument, COUNT_OF(by_argument), &call));

    struct sock_filter by_pc[] = {
        LOAD(instruction_pointer),
        UNLESS_EQUAL_SKIP(7, 1),
        RETURN(SECCOMP_RET_ALLOW),
        RETURN(SECCOMP_RET_ALLOW),
    };
    ck_assert(seccomp_filter_allows(by_pc, COUNT_OF(by_pc), &call));
    ck_assert(!seccomp_filter_allows(by_pc, COUNT_OF(by_pc) - 1, &call));
    by_pc[2].k = SECCOMP_RET_KILL_THREAD;
    ck_assert(!seccomp_filter_allows(by_pc, COUNT_OF(by_pc), &call));
}

static struct sock_filter random_instruction(uint64_t *seed, unsigned room)
{
    static const uint16_t codes[] = {
        BPF_LD | BPF_ABS,
        BPF_LD | BPF_MEM,
        BPF_LDX | BPF_IMM,
        BPF_LDX | BPF_MEM,
        BPF_ST,
        BPF_STX,
        BPF_MISC | BPF_TAX,
        BPF_MISC | BPF_TXA,
        BPF_ALU | BPF_ADD,
        BPF_ALU | BPF_SUB,
        BPF_ALU | BPF_MUL,
        BPF_ALU | BPF_AND,
        BPF_ALU | BPF_OR,
        BPF_ALU | BPF_XOR,
        BPF_JMP | BPF_JEQ,
        BPF_JMP | BPF_JGT,
        BPF_JMP | BPF_JGE,
        BPF_JMP | BPF_JSET,
    };
    struct sock_filter op = { .code = codes[unit_random(seed) % COUNT_OF(codes)] };
    if (op.code == (BPF_LD | BPF_ABS))
        op.k = offsetof(struct seccomp_data, args) + 4 * (unit_random(seed) % 12);
    else if (BPF_CLASS(op.code) == BPF_ALU || BPF_CLASS(op.code) == BPF_JMP || op.code == BPF_LDX)
        op.k = unit_random(seed) % 8;
    if (BPF_CLASS(op.code) == BPF_ALU || BPF_CLASS(op.code) == BPF_JMP)
        op.code |= unit_random(seed) & BPF_X;
    if (BPF_CLASS(op.code) == BPF_JMP) {
        op.jt = (uint8_t)(unit_random(seed) % MIN(room, 3));
        op.jf = (uint8_t)(unit_random(seed) % MIN(room, 3));
    }
    return op;
}

/* They judge a call that nothing else makes, not even LeakSanitizer at the exit. */
TEST_EACH(seccomp, random_filters_decide_as_in_the_kernel, 40)
{
    enum {
        HEAD = 5,
        BODY = 14
    };
    uint64_t seed = (uint64_t)_i + 1;
    struct sock_filter program[HEAD + BODY + 3] = {
        LOAD(nr),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getegid, 1, 0),
        RETURN(SECCOMP_RET_ALLOW),
        LOAD(args[0]),
        BPF_STMT(BPF_ST, 0),
        [HEAD + BODY] = BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, 2, 0, 1),
        RETURN(SECCOMP_RET_ERRNO | EPERM),
        RETURN(SECCOMP_RET_ALLOW),
    };
    for (unsigned i = 0; i < BODY; i++)
        program[HEAD + i] = random_instruction(&seed, BODY - i);
    install(program, COUNT_OF(program));
    for (int time = 0; time < 50; time++) {
        struct intended_call call = { SYS_getegid, .known = 0x3f };
        uint64_t *a = call.arguments;
        for (size_t i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
            a[i] = unit_random(&seed) & 0x700000007;
        bool runs = syscall(SYS_getegid, a[0], a[1], a[2], a[3], a[4], a[5]) >= 0;
        ck_assert(seccomp_filter_allows(program, COUNT_OF(program), &call) == runs);
        call.known = unit_random(&seed) & 0x3f;
        ck_assert(runs || !seccomp_filter_allows(program, COUNT_OF(program), &call));
    }
}
