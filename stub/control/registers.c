#include "stub/control/registers.h"

#include <errno.h>

#include "base/alloc.h"
#include "stub/control/process.h"
#include "stub/control/space.h"

static bool fetch(struct regfile *file, unsigned index, uint8_t *image)
{
    const struct thread *thread = CONTAINER_OF(file, struct thread, registers);
    const struct space *space = thread->process->space;
    if (thread->state != THREAD_STOPPED ||
        !host_read_regset(thread->tid, &file->layout->regsets[index], image))
        return false;
    if (index == REGSET_GENERAL && space->areas.first) {
        struct regfile general = { file->layout, .images = { image }, .loaded = 1U << index };
        areas_undo_registers(&space->areas, space->memory.fd, &general);
    }
    return true;
}

struct regfile *thread_registers(struct thread *thread)
{
    const struct reg_layout *layout = thread->process->layout;
    if (thread->state != THREAD_STOPPED || !layout)
        return NULL;
    if (thread->registers.layout != layout) {
        regfile_free(&thread->registers);
        thread->registers = (struct regfile){ .layout = layout, .fetch = fetch };
    }
    return &thread->registers;
}

uint64_t thread_pc(struct thread *thread)
{
    struct regfile *registers = thread_registers(thread);
    uint64_t pc = 0;
    if (registers)
        regfile_get(registers, registers->layout->pc, &pc);
    return pc;
}

uint64_t thread_sp(struct thread *thread)
{
    struct regfile *registers = thread_registers(thread);
    uint64_t sp = 0;
    if (registers)
        regfile_get(registers, registers->layout->sp, &sp);
    return sp;
}

bool thread_read_named_register(struct thread *thread, const char *name, uint64_t *value)
{
    struct regfile *registers = thread_registers(thread);
    const struct reg *reg = registers ? reg_by_name(registers->layout, name) : NULL;
    return reg && regfile_get(registers, reg, value);
}

uint64_t thread_pointer(struct thread *thread)
{
    struct regfile *registers = thread_registers(thread);
    if (!registers)
        return 0;
    const char *name = thread->process->arch->thread_pointer_name;
    uint64_t pointer;
    if (name && thread_read_named_register(thread, name, &pointer))
        return pointer;
    return host_thread_pointer(thread->tid, registers);
}

struct code thread_code(struct thread *thread, uint64_t address, uint8_t *bytes, size_t size)
{
    const struct arch *arch = thread->process->arch;
    return (struct code){
        .address = address,
        .bytes = bytes,
        .size = space_read(thread->process->space, address, bytes, size),
        .trap = arch->trap_at_pc ? arch->trap_at_pc(thread_registers(thread)) : arch->traps,
    };
}

/* Writes the register sets in the mask `which`; false and errno if the kernel refuses one. */
static bool store(pid_t tid, const struct regfile *file, unsigned which)
{
    for (unsigned i = 0; which >> i; i++) {
        const struct regset *regset = &file->layout->regsets[i];
        if (which >> i & 1 && !ptrace_set_regset(tid, regset->note, file->images[i], regset->size))
            return false;
    }
    return true;
}

void thread_flush_registers(struct thread *thread)
{
    store(thread->tid, &thread->registers, thread->registers.dirty);
    thread->registers.dirty = 0;
}

void thread_restore_registers(struct thread *thread, const struct regfile *saved)
{
    store(thread->tid, saved, saved->loaded);
    thread->registers.loaded = 0;
}

void thread_set_pc(struct thread *thread, uint64_t pc)
{
    struct regfile *registers = thread_registers(thread);
    if (registers && regfile_set(registers, registers->layout->pc, pc))
        thread_flush_registers(thread);
}

bool thread_write_named_register(struct thread *thread, const char *name, uint64_t value)
{
    struct regfile *registers = thread_registers(thread);
    if (!registers || !regfile_set(registers, reg_by_name(registers->layout, name), value))
        return false;
    thread_flush_registers(thread);
    return true;
}

struct regfile thread_true_registers(const struct thread *thread)
{
    struct regfile registers = { .layout = thread->process->layout };
    const struct regset *general = &registers.layout->regsets[REGSET_GENERAL];
    registers.images[REGSET_GENERAL] = xcalloc(1, general->size);
    registers.loaded = host_read_regset(thread->tid, general, registers.images[REGSET_GENERAL]);
    return registers;
}

bool thread_set_true_registers(struct thread *thread, const struct regfile *registers)
{
    thread->registers.loaded = 0;
    return registers->loaded && store(thread->tid, registers, 1U << REGSET_GENERAL);
}

uint64_t thread_true_pc(const struct thread *thread)
{
    AUTO_REGFILE struct regfile registers = thread_true_registers(thread);
    uint64_t pc = 0;
    regfile_get(&registers, registers.layout->pc, &pc);
    return pc;
}

bool thread_set_true_pc(struct thread *thread, uint64_t pc)
{
    AUTO_REGFILE struct regfile registers = thread_true_registers(thread);
    return regfile_set(&registers, registers.layout->pc, pc) &&
           thread_set_true_registers(thread, &registers);
}

void thread_leave_trampoline(struct thread *thread)
{
    const struct space *space = thread->process->space;
    AUTO_REGFILE struct regfile registers = thread_true_registers(thread);
    if (areas_undo_registers(&space->areas, space->memory.fd, &registers))
        thread_set_true_registers(thread, &registers);
}

struct error *thread_check_stopped(const struct thread *thread)
{
    if (thread->state != THREAD_STOPPED)
        return error_new(ERROR_INVALID, "thread %d is not stopped", thread->tid);
    return NULL;
}

/* Registers that keep their value are left alone, so that no unused state becomes used. */
static struct error *change_cached(struct regfile *file, unsigned first, unsigned count,
                                   const uint8_t *values)
{
    for (unsigned number = first; number - first < count; number++) {
        const struct reg *reg = reg_by_number(file->layout, number);
        uint8_t old[REG_MAX_SIZE];
        if (!reg || !regfile_read(file, reg, old))
            return error_new(ERROR_NOT_FOUND, "register %u is not available", number);
        if (memcmp(old, values, reg->size) != 0)
            regfile_write(file, reg, values);
        values += reg->size;
    }
    return NULL;
}

struct error *thread_set_registers(struct thread *thread, unsigned first, unsigned count,
                                   const void *values)
{
    struct regfile *file = thread_registers(thread);
    for (unsigned i = 0; i < count && reg_by_number(file->layout, first + i); i++)
        regfile_image(file, reg_by_number(file->layout, first + i)->regset);

    CLEANUP(regfile_free) struct regfile before = regfile_copy(file);
    struct error *error = change_cached(file, first, count, values);
    if (!error && !store(thread->tid, file, file->dirty)) {
        error = error_system(errno, "the kernel refuses these register values");
        store(thread->tid, &before, file->dirty);
    }
    /* The kernel may have masked some bits, so what was written is read anew. */
    file->loaded &= ~file->dirty;
    file->dirty = 0;
    return error;
}

struct error *thread_read_siginfo(struct thread *thread, siginfo_t *info)
{
    TRY(thread_check_stopped(thread));
    if (!ptrace_get_siginfo(thread->tid, info))
        return error_system(errno, "cannot read the signal of thread %d", thread->tid);
    return NULL;
}

struct error *thread_write_siginfo(struct thread *thread, const siginfo_t *info)
{
    TRY(control_check_writable(thread->process->control, "change a signal"));
    TRY(thread_check_stopped(thread));
    if (!ptrace_set_siginfo(thread->tid, info))
        return error_system(errno, "cannot change the signal of thread %d", thread->tid);
    return NULL;
}
