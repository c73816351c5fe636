/* Agent bytecode, as conditions, dprintf and tracepoints bring it. */
#include "protocol/agent/agent.h"

#include <assert.h>

#include "tests/fuzz/fuzz.h"

struct fake_target {
    struct agent_target target;
    uint64_t variables[4];
};

static bool read_register(struct agent_target *target UNUSED, unsigned number, uint64_t *value)
{
    static const uint64_t registers[] = { 0, 0x100, UINT64_MAX, (uint64_t)INT64_MIN };
    *value = registers[number % COUNT_OF(registers)];
    return number < 64;
}

static size_t read_memory(struct agent_target *target UNUSED, uint64_t address, void *bytes,
                          size_t size)
{
    return fuzz_read_memory(address, bytes, size);
}

static void print(struct agent_target *target UNUSED, const char *text, size_t size)
{
    assert(size <= AGENT_MAX_OUTPUT);
    fuzz_touch(text, size);
}

static struct error *check_variable(struct agent_target *target, unsigned number)
{
    const struct fake_target *fake = CONTAINER_OF(target, struct fake_target, target);
    return number < COUNT_OF(fake->variables) ? NULL : error_new(ERROR_NOT_FOUND, "no variable");
}

static struct error *get_variable(struct agent_target *target, unsigned number, uint64_t *value)
{
    TRY(check_variable(target, number));
    *value = CONTAINER_OF(target, struct fake_target, target)->variables[number];
    return NULL;
}

static struct error *set_variable(struct agent_target *target, unsigned number, uint64_t value)
{
    TRY(check_variable(target, number));
    CONTAINER_OF(target, struct fake_target, target)->variables[number] = value;
    return NULL;
}

static struct error *collect_memory(struct agent_target *target UNUSED, uint64_t address,
                                    uint64_t size UNUSED)
{
    return address < FUZZ_MEMORY_SIZE ? NULL : error_fault(address);
}

void fuzz_agent(struct input input)
{
    uint64_t choices = input_number(&input, 1);
    struct fake_target fake = { .target = { choices & 1 ? 4 : 8, .read_register = read_register,
                                            .read_memory = read_memory } };
    if (choices & 2) {
        fake.target.print = print;
        fake.target.get_variable = get_variable;
        fake.target.set_variable = set_variable;
        fake.target.collect_memory = collect_memory;
        fake.target.collect_variable = check_variable;
    }
    uint64_t result;
    error_free(agent_run(&fake.target, input.bytes, input.size, choices & 4 ? &result : NULL));
}
