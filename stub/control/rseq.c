#include "stub/control/rseq.h"

#include "base/bytes.h"
#include "stub/control/registers.h"
#include "stub/control/space.h"

enum {
    AREA_SECTION_OFFSET = 8,
    SECTION_ALIGNMENT = 32,
};

/* struct rseq_cs, which is the same for every architecture. */
struct section {
    uint32_t version, flags;
    uint64_t start, size, abort;
};

static bool read_section(const struct thread *thread, uint64_t address, struct section *section)
{
    return address && address % SECTION_ALIGNMENT == 0 &&
           space_read(thread->process->space, address, section, sizeof *section) ==
               sizeof *section &&
           section->version == 0 && section->size > 0;
}

static bool names_section_at(const struct thread *thread, uint64_t address, uint64_t start)
{
    struct section section;
    return read_section(thread, address, &section) && section.start == start;
}

/* The instruction before a section stores its address, from a register or as its last four bytes.
 */
static bool announces_section(struct thread *thread, const struct code *code)
{
    struct regfile *registers = thread_registers(thread);
    size_t size = thread->process->arch->measure(code).size;
    uint64_t next = code->address + size, value;
    for (unsigned number = 0; number < registers->layout->pc->number; number++) {
        if (regfile_get(registers, reg_by_number(registers->layout, number), &value) &&
            names_section_at(thread, value, next))
            return true;
    }
    return size > sizeof(uint32_t) &&
           names_section_at(thread,
                            load_le(code->bytes + size - sizeof(uint32_t), sizeof(uint32_t)), next);
}

bool rseq_is_entered(struct thread *thread, const struct code *code)
{
    uint64_t area = ptrace_rseq_area(thread->tid), current = 0;
    struct section section;
    if (!area)
        return false;
    space_read(thread->process->space, area + AREA_SECTION_OFFSET, &current, sizeof current);
    return (read_section(thread, current, &section) &&
            code->address - section.start < section.size) ||
           announces_section(thread, code);
}
