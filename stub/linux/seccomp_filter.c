/* Jumps go only forwards, so one pass in order meets every way to an instruction before it comes to
 * that. Where the ways disagree about a word, it is unknown. */
#include "stub/linux/seccomp_filter.h"

#include <linux/audit.h>
#include <linux/seccomp.h>

#include "base/alloc.h"

#ifdef __aarch64__
#define HOST_AUDIT_ARCH AUDIT_ARCH_AARCH64
#else
#define HOST_AUDIT_ARCH AUDIT_ARCH_X86_64
#endif

/* A word has 32 bits, or is this. */
#define UNKNOWN UINT64_MAX

enum {
    ACCUMULATOR = BPF_MEMWORDS,
    INDEX,
    WORD_COUNT
};

struct state {
    bool is_reached;
    uint64_t words[WORD_COUNT];
};

struct pass {
    struct state *states; /* Before each instruction. */
    size_t length;
    const struct intended_call *call;
};

/* False for a way out of the program. */
static bool reach(const struct pass *pass, uint64_t index, const struct state *from)
{
    if (index >= pass->length)
        return false;
    struct state *state = &pass->states[index];
    if (!state->is_reached)
        *state = *from;
    for (size_t i = 0; i < WORD_COUNT; i++) {
        if (state->words[i] != from->words[i])
            state->words[i] = UNKNOWN;
    }
    return true;
}

static uint64_t word_of_call(const struct intended_call *call, uint32_t offset)
{
    if (offset == offsetof(struct seccomp_data, nr))
        return (uint32_t)call->number;
    if (offset == offsetof(struct seccomp_data, arch))
        return HOST_AUDIT_ARCH;
    size_t argument = (offset - offsetof(struct seccomp_data, args)) / sizeof(uint64_t);
    if (argument >= SYSCALL_ARGUMENT_COUNT || !(call->known & 1U << argument))
        return UNKNOWN;
    return (uint32_t)(call->arguments[argument] >> 8 * (offset % sizeof(uint64_t)));
}

static uint64_t load(const struct pass *pass, const struct state *state, struct sock_filter op)
{
    switch (BPF_MODE(op.code)) {
    case BPF_IMM:
        return op.k;
    case BPF_ABS:
        return word_of_call(pass->call, op.k);
    case BPF_LEN:
        return sizeof(struct seccomp_data);
    case BPF_MEM:
        return state->words[op.k % BPF_MEMWORDS];
    default:
        return UNKNOWN;
    }
}

static uint64_t compute(unsigned operation, uint32_t a, uint32_t b)
{
    switch (operation) {
    case BPF_ADD:
        return a + b;
    case BPF_SUB:
        return a - b;
    case BPF_MUL:
        return (uint32_t)((uint64_t)a * b);
    case BPF_DIV:
        return b ? a / b : UNKNOWN;
    case BPF_AND:
        return a & b;
    case BPF_OR:
        return a | b;
    case BPF_XOR:
        return a ^ b;
    case BPF_LSH:
        return b < 32 ? a << b : UNKNOWN;
    case BPF_RSH:
        return b < 32 ? a >> b : UNKNOWN;
    case BPF_NEG:
        return 0U - a;
    default:
        return UNKNOWN;
    }
}

static bool branch(const struct pass *pass, size_t next, const struct state *state,
                   struct sock_filter op, uint64_t b)
{
    uint64_t a = state->words[ACCUMULATOR];
    unsigned test = BPF_OP(op.code);
    if (test == BPF_JA)
        return reach(pass, (uint64_t)next + op.k, state);
    if (a == UNKNOWN || b == UNKNOWN)
        return reach(pass, next + op.jt, state) && reach(pass, next + op.jf, state);
    bool holds = (test == BPF_JSET && a & b) || ((test == BPF_JEQ || test == BPF_JGE) && a == b) ||
                 ((test == BPF_JGT || test == BPF_JGE) && a > b);
    return reach(pass, next + (holds ? op.jt : op.jf), state);
}

static bool lets_call_run(uint64_t verdict)
{
    uint64_t action = verdict & SECCOMP_RET_ACTION_FULL;
    return verdict != UNKNOWN && (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG);
}

/* False if the instruction may end the program with a refusal. */
static bool step(const struct pass *pass, size_t index, struct sock_filter op)
{
    struct state state = pass->states[index];
    uint64_t *a = &state.words[ACCUMULATOR], *x = &state.words[INDEX];
    uint64_t b = BPF_SRC(op.code) == BPF_X ? *x : op.k;
    switch (BPF_CLASS(op.code)) {
    case BPF_LD:
    case BPF_LDX:
        *(BPF_CLASS(op.code) == BPF_LD ? a : x) = load(pass, &state, op);
        break;
    case BPF_ST:
    case BPF_STX:
        state.words[op.k % BPF_MEMWORDS] = BPF_CLASS(op.code) == BPF_ST ? *a : *x;
        break;
    case BPF_ALU:
        if (BPF_OP(op.code) == BPF_DIV && (b == 0 || b == UNKNOWN)) /* That kills. */
            return false;
        *a = *a == UNKNOWN || b == UNKNOWN ? UNKNOWN
                                           : compute(BPF_OP(op.code), (uint32_t)*a, (uint32_t)b);
        break;
    case BPF_JMP:
        return branch(pass, index + 1, &state, op, b);
    case BPF_RET:
        return lets_call_run(BPF_RVAL(op.code) == BPF_A ? *a : op.k);
    default:
        *a = *x = BPF_MISCOP(op.code) == BPF_TAX ? *a : *x;
    }
    return reach(pass, index + 1, &state);
}

bool seccomp_filter_allows(const struct sock_filter *program, size_t length,
                           const struct intended_call *call)
{
    AUTO_FREE struct state *states = xcalloc(length + 1, sizeof *states);
    struct pass pass = { states, length, call };
    bool allows = reach(&pass, 0, &(struct state){ .is_reached = true });
    for (size_t i = 0; allows && i < length; i++)
        allows = !states[i].is_reached || step(&pass, i, program[i]);
    return allows;
}
