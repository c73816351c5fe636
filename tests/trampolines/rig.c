#include "tests/trampolines/rig.h"

#include <elf.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "base/bytes.h"

enum {
    STACK_FILLER = 0xa5
};

static const struct host {
    const struct arch *arch;
    const char *flags_name, *first_vector_name;
    unsigned vector_count;
    uint64_t flags; /* Those that a program can change. */
    uint8_t idle[8], calling[8], window_size;
    uint64_t thread_pointer_capability; /* In AT_HWCAP2. */
} host = {
#ifdef __aarch64__
    .arch = &arch_aarch64,
    .flags_name = "cpsr",
    .first_vector_name = "v0",
    .vector_count = 32,
    .flags = 0xf0000000,
    .idle = "\x1f\x20\x03\xd5",
    .calling = "\x1f\x20\x03\xd5",
    .window_size = 4,
#else
    .arch = &arch_x86_64,
    .flags_name = "eflags",
    .first_vector_name = "xmm0",
    .vector_count = 16,
    .flags = 0xcd5,
    .idle = "\x90\x0f\x1f\x44\x00\x00",
    .calling = "\x90\xe8\x00\x00\x00\x00",
    .window_size = 6,
    .thread_pointer_capability = 2,
#endif
};

struct rig rig;

uint64_t random_word(void)
{
    rig.seed = rig.seed * 6364136223846793005U + 1442695040888963407U;
    return (rig.seed ^ rig.seed >> 32) * 0x9e3779b97f4a7c15U ^ rig.seed >> 40;
}

unsigned random_below(size_t limit)
{
    return (unsigned)((random_word() >> 16) % limit);
}

uint64_t random_operand(void)
{
    switch (random_below(6)) {
    case 0:
        return random_word();
    case 1:
        return random_below(70);
    case 2:
        return (uint64_t)random_below(3) - 1;
    case 3:
        return (UINT64_C(1) << (8 * (1 + random_below(8)) - 1)) - random_below(2);
    case 4:
        return random_below(2) ? (uint64_t)INT64_MIN : UINT64_MAX;
    default:
        return address_of(rig.arena->data) + random_below(DATA_SIZE);
    }
}

size_t read_arena(void *context UNUSED, uint64_t address, void *bytes, size_t size)
{
    uint64_t offset = address - address_of(rig.arena);
    if (offset > sizeof *rig.arena - size)
        return 0;
    memcpy(bytes, (uint8_t *)rig.arena + offset, size);
    return size;
}

uint64_t value_of(struct regfile *registers, const struct reg *reg)
{
    uint64_t value = 0;
    assert(regfile_get(registers, reg, &value));
    return value;
}

static bool transfer(int request, const struct regset *regset, void *image)
{
    return ptrace(request, rig.child, (long)regset->note, &(struct iovec){ image, regset->size }) ==
           0;
}

static bool fetch(struct regfile *file, unsigned regset, uint8_t *image)
{
    return transfer(PTRACE_GETREGSET, &file->layout->regsets[regset], image);
}

struct regfile rig_registers(void)
{
    struct regfile registers = { .layout = rig.layout, .fetch = fetch };
    for (unsigned i = 0; i < rig.layout->regset_count; i++)
        assert(regfile_image(&registers, i));
    return registers;
}

void rig_set_registers(struct regfile *registers)
{
    for (unsigned i = 0; i < rig.layout->regset_count; i++)
        assert(transfer(PTRACE_SETREGSET, &rig.layout->regsets[i], registers->images[i]));
}

int rig_wait(void)
{
    int status = 0;
    assert(waitpid(rig.child, &status, 0) == rig.child && WIFSTOPPED(status));
    return WSTOPSIG(status);
}

int rig_resume(int request)
{
    assert(ptrace(request, rig.child, 0, 0) == 0);
    return rig_wait();
}

void rig_start(void)
{
    rig = (struct rig){ host.arch, reg_layout_get(host.arch, &(struct cpu){ 0 }), .seed = 1,
                        .marks = ARRAY_OF(struct trampoline_mark) };
    rig.arena = mmap(NULL, sizeof *rig.arena, PROT_READ | PROT_WRITE | PROT_EXEC,
                     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert(rig.arena != MAP_FAILED);
    rig_set_window(false);
    rig.child = fork();
    assert(rig.child >= 0);
    if (rig.child == 0) {
        prepare_unwinding();
        if (ptrace(PTRACE_TRACEME, 0, 0, 0) == 0)
            raise(SIGSTOP);
        _exit(1);
    }
    assert(rig_wait() == SIGSTOP);
    assert(ptrace(PTRACE_SETOPTIONS, rig.child, 0, PTRACE_O_EXITKILL) == 0);
    rig.start = rig_registers();
    rig_shuffle();
}

void rig_end(void)
{
    kill(rig.child, SIGKILL);
    waitpid(rig.child, NULL, 0);
    regfile_free(&rig.start);
    array_free(&rig.marks);
}

static const struct reg *vector(unsigned index)
{
    return reg_by_name(rig.layout, host.first_vector_name) + index;
}

void rig_shuffle(void)
{
    const struct reg *flags = reg_by_name(rig.layout, host.flags_name);
    ARRAY_EACH(const struct reg, reg, &rig.layout->regs) {
        if (trampoline_keeps(rig.arch, reg))
            regfile_set(&rig.start, reg, random_operand());
    }
    for (unsigned i = 0; i < host.vector_count; i++)
        regfile_write(&rig.start, vector(i), (uint64_t[]){ random_word(), random_word() });
    regfile_set(&rig.start, flags,
                (value_of(&rig.start, flags) & ~host.flags) | (random_word() & host.flags));
    regfile_set(&rig.start, rig.layout->sp, address_of(rig.arena->stack + STACK_SIZE / 2));
    regfile_set(&rig.start, rig.layout->pc, address_of(rig.arena->trampoline));
    memset(rig.arena->stack, STACK_FILLER, STACK_SIZE);
    for (size_t i = 0; i < DATA_SIZE; i += 8)
        store_le(rig.arena->data + i, 8, random_operand());
}

void rig_put_code(uint8_t *place, const struct buffer *code)
{
    memcpy(place, code->data, code->size);
    __builtin___clear_cache((char *)place, (char *)place + code->size);
}

void rig_set_window(bool calls)
{
    AUTO_BUFFER struct buffer code = { 0 };
    rig.window = (struct window){ address_of(rig.arena->place), .size = host.window_size };
    memcpy(rig.window.bytes, calls ? host.calling : host.idle, host.window_size);
    buffer_add(&code, rig.window.bytes, host.window_size);
    buffer_add(&code, rig.arch->traps->bytes, rig.arch->traps->size);
    rig_put_code(rig.arena->place, &code);
}

void rig_install_stops(const struct trampoline_stop *stops, size_t count, const struct ir *routine)
{
    AUTO_BUFFER struct buffer code = { 0 };
    uint64_t routine_address = address_of(rig.arena->routine);
    struct trampoline_plan plan = { rig.arch, routine_address, &routine_address,
                                    .reads_thread_pointer =
                                        getauxval(AT_HWCAP2) & host.thread_pointer_capability };
    if (routine) {
        assert(trampoline_make_routine(&plan, routine, &code));
        assert(code.size <= sizeof rig.arena->routine);
        rig_put_code(rig.arena->routine, &code);
        buffer_free(&code);
    }
    plan.address = address_of(rig.arena->trampoline);
    array_free(&rig.marks);
    assert(trampoline_make(&plan, &rig.window, stops, count, &code, &rig.marks));
    rig_put_code(rig.arena->trampoline, &code);
    rig_set_registers(&rig.start);
}

void rig_install(const struct ir *program, const struct ir *routine)
{
    rig_install_stops(&(struct trampoline_stop){ rig.window.address, program }, 1, routine);
}

enum mark_state rig_undo(struct regfile *registers)
{
    if (value_of(registers, rig.layout->pc) < address_of(rig.arena->trampoline))
        assert(trampoline_leave_routine(registers, read_arena, NULL));
    uint64_t offset = value_of(registers, rig.layout->pc) - address_of(rig.arena->trampoline);
    assert(offset <= UINT16_MAX);
    struct trampoline_mark found = { 0 };
    ARRAY_EACH(const struct trampoline_mark, mark, &rig.marks) {
        if (mark->offset <= offset)
            found = *mark;
    }
    assert(trampoline_undo(found.state, rig.window.address + found.original, registers, read_arena,
                           NULL));
    return found.state;
}

static void check_register(struct regfile *registers, const struct reg *reg, uint64_t mask)
{
    uint64_t got[2] = { 0 }, wanted[2] = { 0 };
    assert(regfile_read(registers, reg, got) && regfile_read(&rig.start, reg, wanted));
    if (((got[0] ^ wanted[0]) & mask) || got[1] != wanted[1]) {
        fprintf(stderr, "%s is %#" PRIx64 ", not %#" PRIx64 "\n", reg->name, got[0], wanted[0]);
        abort();
    }
}

void rig_check_registers(struct regfile *registers)
{
    ARRAY_EACH(const struct reg, reg, &rig.layout->regs) {
        if (trampoline_keeps(rig.arch, reg))
            check_register(registers, reg, UINT64_MAX);
    }
    for (unsigned i = 0; i < host.vector_count; i++)
        check_register(registers, vector(i), UINT64_MAX);
    check_register(registers, reg_by_name(rig.layout, host.flags_name), host.flags);
}

void rig_finish(void)
{
    assert(rig_resume(PTRACE_CONT) == SIGTRAP);
    AUTO_REGFILE struct regfile registers = rig_registers();
    assert(value_of(&registers, rig.layout->pc) ==
           rig.window.address + rig.window.size + rig.arch->trap_advance);
    rig_check_registers(&registers);
    for (int i = 0; i < STACK_SIZE; i++) {
        int depth = STACK_SIZE / 2 - i;
        assert(rig.arena->stack[i] == STACK_FILLER ||
               (depth > rig.arch->red_zone && depth <= MOST_STACK_USED));
    }
}
