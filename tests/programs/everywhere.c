/* Does the same varied work twice, from the same state: in a child, which it steps to count how
 * often each instruction runs, and, after a line of input, itself. The results must agree.
 *
 * It prints "ADDRESS COUNT" for each instruction. What runs between "ready" and the work, and after
 * that, is all in main, which is not to be probed. */
#include <elf.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <regex.h>
#include <search.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

#define NOINLINE __attribute__((noipa))

enum {
    TABLE_SIZE = 1 << 17
};

static uint64_t digest;
static jmp_buf way_out;

NOINLINE static void mix(const char *text)
{
    while (*text)
        digest = digest * 31 + (unsigned char)*text++;
}

NOINLINE static void note(long double real, long whole)
{
    char text[128];
    snprintf(text, sizeof text, "%.12Lg|%-8ld|%#lx|%ls", real, whole, whole, L"wide");
    mix(text);
}

static int compare(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static int compare_keys(const void *a, const void *b)
{
    return strcasecmp(a, b);
}

NOINLINE static void sort_words(void)
{
    char *words[24];
    void *tree = NULL;
    for (size_t i = 0; i < 24; i++) {
        if (asprintf(&words[i], "%*ld", (int)i * 3, random() % 1000) < 0)
            abort();
        words[i] = realloc(words[i], 100 + i * i * 40);
        tsearch(words[i], &tree, compare_keys);
    }
    qsort(words, 24, sizeof *words, compare);
    for (size_t i = 0; i < 24; i++) {
        memmove(words[i] + 1, words[i], strlen(words[i]) + 1);
        mix(words[i] + strspn(words[i], " "));
    }
    tdestroy(tree, free);
}

NOINLINE static void parse(void)
{
    regex_t pattern;
    regmatch_t match[3];
    if (regcomp(&pattern, "(a|bc)+x([0-9]*)", REG_EXTENDED) ||
        regexec(&pattern, "zabcax42", 3, match, 0))
        abort();
    regfree(&pattern);
    note(strtold("2.718281828459045e-300", NULL), match[2].rm_so + fnmatch("*.[ch]", "a.c", 0));

    char text[64];
    struct tm date = { 0 };
    double real;
    strptime("2024-02-29 12:34", "%F %R", &date);
    strftime(text, sizeof text, "%A %j %b %e", &date);
    mix(text);
    if (sscanf("0x1.8p3 word", "%lf %9s", &real, text) == 2)
        note(real, timegm(&date));
}

NOINLINE static long interpret(const char *program, long value)
{
    for (;; program++) {
        switch (*program) {
        case '0':
            value += 7;
            break;
        case '1':
            value *= 3; /* Falls through. */
        case '2':
            value ^= 0x55;
            break;
        case '3':
            value /= program[1];
            break;
        case '4':
            value = interpret("0121", value) % 1009;
            break;
        case '5':
            note(1.0L / value, value);
            longjmp(way_out, 1);
        default:
            return value;
        }
    }
}

NOINLINE static uint64_t work(void)
{
    sort_words();
    parse();
    if (!setjmp(way_out))
        interpret("0123401245", 11);
    return digest;
}

struct tally {
    uint64_t address, count;
};

static uint64_t pc_of(pid_t child)
{
    struct user_regs_struct registers;
    ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS, &(struct iovec){ &registers, sizeof registers });
#ifdef __aarch64__
    return registers.pc;
#else
    return registers.rip;
#endif
}

/* A repeated string instruction takes a step for each turn. */
static void count_steps(pid_t child, struct tally *table)
{
    int status;
    for (uint64_t last = 0; waitpid(child, &status, 0) == child && WIFSTOPPED(status);) {
        uint64_t pc = pc_of(child), slot = pc % TABLE_SIZE;
        while (table[slot].address && table[slot].address != pc)
            slot = (slot + 1) % TABLE_SIZE;
        table[slot] = (struct tally){ pc, table[slot].count + (pc != last) };
        last = pc;
        ptrace(PTRACE_SINGLESTEP, child, 0, 0);
    }
}

static inline __attribute__((always_inline)) void call_kernel(long number, long a, long b, long c)
{
#ifdef __aarch64__
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b,
                     x2 __asm__("x2") = c;
    __asm__ volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
#else
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
#endif
}

int main(void)
{
    struct {
        uint64_t digest;
        struct tally table[TABLE_SIZE];
    } *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pid_t child = fork();
    if (child == 0) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        call_kernel(SYS_kill, getpid(), SIGSTOP, 0);
        shared->digest = work();
        call_kernel(SYS_exit_group, 0, 0, 0);
    }
    count_steps(child, shared->table);

    char line[64]; /* A stream would change the state of malloc. */
    for (const struct tally *at = shared->table; at < shared->table + TABLE_SIZE; at++) {
        if (at->count)
            call_kernel(SYS_write, 1, (long)line,
                        sprintf(line, "%" PRIx64 " %" PRIu64 "\n", at->address, at->count));
    }
    call_kernel(SYS_write, 1, (long)"ready\n", 6);
    call_kernel(SYS_read, 0, (long)line, 1);
    call_kernel(SYS_exit_group, work() != shared->digest, 0, 0);
}
