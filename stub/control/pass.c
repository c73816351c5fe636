#include "stub/control/pass.h"

#include <assert.h>
#include <inttypes.h>

#include "base/log.h"
#include "stub/control/agenda.h"
#include "stub/control/detour.h"
#include "stub/control/process.h"
#include "stub/control/registers.h"
#include "stub/control/rseq.h"
#include "stub/control/signals.h"
#include "stub/control/space.h"
#include "stub/control/vote.h"
#include "stub/control/watch.h"

static struct code read_instruction(const struct site *site, uint8_t bytes[INSTRUCTION_MAX_SIZE])
{
    size_t size = space_read(site->space, site->address, bytes, INSTRUCTION_MAX_SIZE);
    return (struct code){ site->address, bytes, size, site->trap };
}

static enum site_plan choose_plan(struct site *site, struct thread *thread)
{
    const struct arch *arch = thread->process->arch;
    uint8_t bytes[INSTRUCTION_MAX_SIZE];
    struct code code = read_instruction(site, bytes);
    if (rseq_is_entered(thread, &code))
        return PLAN_LIFT;
    if (detour_prepare(site, arch, &code, thread->tid))
        return PLAN_DETOUR;
    return arch->emulate ? PLAN_EMULATE : PLAN_STEP_OVER;
}

/* The kernel sends a thread that has stopped in such a section back to try again, and it would meet
 * the trap on each try. A detour would leave the section, and so lose the kernel's protection. */
static void lift_for_good(struct site *site)
{
    site_disarm(site);
    log_warning("the breakpoint at 0x%" PRIx64 " is in an rseq critical section, which no thread "
                "can get through while it is there; it has been taken out",
                site->address);
}

/* The site that the thread has to get past, with its plan made; or NULL. */
static struct site *site_in_the_way(struct thread *thread)
{
    if (thread->arrival.votes != VOTED_NOWHERE)
        votes_keep_if_at(thread, thread_pc(thread));
    if (!has_voted(thread, VOTED_AT_SITE))
        return NULL;
    struct site *site = space_find_site(thread->process->space, thread->arrival.pc);
    if (!site || !site->armed)
        return NULL;
    if (site->plan == PLAN_UNDECIDED)
        site->plan = choose_plan(site, thread);
    if (site->plan == PLAN_LIFT)
        lift_for_good(site);
    return site->armed ? site : NULL;
}

static bool make_access(const struct thread *thread, struct regfile *registers,
                        struct emulated_access *access)
{
    if (!access->load_into)
        return memory_write_as_program(thread->tid, access->address, &access->value,
                                       access->size) == access->size;
    return memory_read_as_program(thread->tid, access->address, &access->value, access->size) ==
               access->size &&
           regfile_set(registers, access->load_into, access->value);
}

static bool emulate(struct site *site, struct thread *thread)
{
    /* A watchpoint would not see the access. */
    if (thread->process->debug_slots.count > 0)
        return false;
    uint8_t bytes[INSTRUCTION_MAX_SIZE];
    struct code code = read_instruction(site, bytes);
    struct regfile *registers = thread_registers(thread);
    struct emulated_access access = { 0 };
    if (!thread->process->arch->emulate(&code, registers, &access)) {
        site->plan = PLAN_STEP_OVER;
        return false;
    }
    /* A call would leave a shadow stack behind. If the access faults, so must the instruction. */
    bool may_be_call =
        !access.load_into && (access.size || thread->process->arch->link_register_name);
    if ((may_be_call && host_thread_mode(thread->tid) == MODE_SHADOW_STACK) ||
        (access.size && !make_access(thread, registers, &access))) {
        registers->loaded = registers->dirty = 0;
        return false;
    }
    thread_flush_registers(thread);
    return true;
}

static void hold_the_others(struct thread *thread)
{
    thread->process->space->stepper = thread;
    space_changed(thread->process->control, thread->process->space);
}

void pass_claim_step_over(struct thread *thread)
{
    const struct site *site = site_in_the_way(thread);
    if (site && site->plan == PLAN_STEP_OVER && !site->space->stepper)
        hold_the_others(thread);
}

static bool begin_step_over(struct site *site, struct thread *thread)
{
    if (site->space->stepper != thread)
        hold_the_others(thread);
    if (!space_is_settled(thread->process->control, site->space))
        return false;
    site->space->lifted = site;
    site_disarm(site);
    thread->pass.way = PASS_STEP_OVER;
    return true;
}

static void release_the_others(struct thread *thread)
{
    struct space *space = thread->process->space;
    if (space->stepper != thread)
        return;
    struct site *site = TAKE(space->lifted);
    if (site && site->owners)
        site_arm(site);
    space->stepper = NULL;
    space_changed(thread->process->control, space);
}

/* Without a site, only a debug register can be in the way. */
static void begin_without_site(struct thread *thread)
{
    release_the_others(thread);
    if (has_voted(thread, VOTED_IN_HARDWARE) && thread->debug_slots)
        thread->pass.way = PASS_HARDWARE;
    else
        thread_forget_hit(thread);
}

enum pass_start pass_begin(struct thread *thread)
{
    assert(thread->state == THREAD_STOPPED && thread->pass.way == PASS_NONE);
    struct site *site = site_in_the_way(thread);
    if (!site) {
        begin_without_site(thread);
        return PASS_READY;
    }

    const struct arch *arch = thread->process->arch;
    bool holds_the_others = site->space->stepper == thread;
    if (site->plan == PLAN_DETOUR && !holds_the_others &&
        !(arch->is_predicated && arch->is_predicated(thread_registers(thread)))) {
        thread->pass = (struct pass){ PASS_DETOUR, site->detour };
        thread_set_pc(thread, site->detour->address);
        return PASS_READY;
    }
    if (site->plan == PLAN_EMULATE && !holds_the_others && emulate(site, thread)) {
        thread_forget_hit(thread);
        return PASS_EMULATED;
    }
    return begin_step_over(site, thread) ? PASS_READY : PASS_WAITS;
}

static bool is_at_syscall(const struct thread *thread)
{
    const struct arch *arch = thread->process->arch;
    if (thread->pass.way != PASS_STEP_OVER || !arch->is_syscall)
        return false;
    uint8_t bytes[INSTRUCTION_MAX_SIZE];
    struct code code = read_instruction(thread->process->space->lifted, bytes);
    return arch->is_syscall(&code);
}

enum resume_mode pass_resume_mode(struct thread *thread, enum resume_mode mode)
{
    if (has_voted(thread, VOTED_IN_HARDWARE))
        watch_disable(thread);
    if (!signals_postpone(thread) && thread->pass.way == PASS_DETOUR &&
        !has_voted(thread, VOTED_IN_HARDWARE))
        return mode;
    signals_mask(thread);
    /* A system call may wait for a thread that is held, so its step-over ends at its entry. */
    return is_at_syscall(thread) ? RESUME_TO_SYSCALL : RESUME_STEP;
}

static void leave_detour(struct thread *thread)
{
    const struct detour *detour = thread->pass.detour;
    uint64_t pc = thread_pc(thread);
    if (pc == detour->address) {
        thread_set_pc(thread, detour->origin);
        return;
    }
    thread_forget_hit(thread);
    if (pc == detour->address + detour->code.jump_offset)
        thread_set_pc(thread, detour->origin + detour->code.original_size);
}

void pass_leave_behind(struct thread *thread)
{
    thread->pass = (struct pass){ .way = PASS_NONE };
    thread_forget_hit(thread);
}

void pass_end(struct thread *thread)
{
    if (thread->pass.way != PASS_NONE && has_voted(thread, VOTED_IN_HARDWARE))
        thread->settings_generation--; /* So that watch_sync turns the debug registers on again. */
    if (thread->pass.way == PASS_DETOUR)
        leave_detour(thread);
    else if (thread->pass.way != PASS_NONE)
        votes_keep_if_at(thread, thread_pc(thread));
    thread->pass = (struct pass){ .way = PASS_NONE };
    signals_unmask(thread);
    release_the_others(thread);
}
