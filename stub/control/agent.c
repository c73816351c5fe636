#include "stub/control/agent.h"

#include "stub/control/memory.h"
#include "stub/control/registers.h"

static struct thread *thread_of(struct agent_target *target)
{
    return CONTAINER_OF(target, struct thread_agent, target)->thread;
}

static bool read_register(struct agent_target *target, unsigned number, uint64_t *value)
{
    struct regfile *registers = thread_registers(thread_of(target));
    const struct reg *reg = registers ? reg_by_number(registers->layout, number) : NULL;
    return reg && regfile_get(registers, reg, value);
}

static size_t read_memory(struct agent_target *target, uint64_t address, void *bytes, size_t size)
{
    return process_read_memory(thread_of(target)->process, address, bytes, size);
}

struct thread_agent thread_agent_for(struct thread *thread)
{
    struct agent_target target = {
        .address_size = thread->process->arch->address_size,
        .read_register = read_register,
        .read_memory = read_memory,
    };
    return (struct thread_agent){ target, thread };
}
