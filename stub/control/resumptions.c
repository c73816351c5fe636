#include "stub/control/resumptions.h"

#include <sys/syscall.h>

#include "base/alloc.h"
#include "stub/control/process.h"
#include "stub/control/registers.h"
#include "stub/control/space.h"
#include "stub/linux/sleeper.h"

enum {
    SEARCH_MAX_SIZE = 8 << 20, /* Of one stack. The mapping of a coroutine's may be a whole heap. */
    SEARCH_MAX_STACKS = 4,     /* Of one thread. */
};

/* Returns a stack pointer that one of the frames has in another stack, or 0. */
static uint64_t add_signal_frames(struct resumptions *all, struct thread *thread,
                                  const struct procfs_maps *maps, uint64_t sp)
{
    const struct signal_context *context = &thread->process->arch->signal_context;
    const struct procfs_mapping *mapping = procfs_find_mapping(maps, sp);
    uint64_t start = sp & -sizeof(uint64_t), other_stack = 0;
    size_t size = mapping ? MIN(mapping->end - start, SEARCH_MAX_SIZE) : 0;
    AUTO_FREE uint64_t *words = xmalloc(size);
    size = memory_read_as_program(thread->tid, start, words, size);
    for (size_t i = context->sp_distance; i < size / sizeof *words; i++) {
        if (words[i] != context->tag)
            continue;
        struct resumption frame = { words[i - context->pc_distance],
                                    words[i - context->sp_distance], thread,
                                    start + (i - context->pc_distance) * sizeof *words };
        utarray_push_back(&all->list, &frame);
        if (frame.sp - start > size)
            other_stack = frame.sp;
    }
    return other_stack;
}

static bool syscall_starts_child(uint64_t number)
{
#ifdef SYS_vfork
    if (number == SYS_vfork)
        return true;
#endif
    return number == SYS_clone || number == SYS_clone3;
}

/* A child of vfork runs in this memory, and a thread that waits for a page could be anywhere. */
static bool find_own(struct thread *thread, struct resumption *own)
{
    struct syscall call;
    *own = (struct resumption){ .thread = thread };
    if (thread->state == THREAD_STOPPED) {
        AUTO_REGFILE struct regfile registers = thread_true_registers(thread);
        return regfile_get(&registers, registers.layout->pc, &own->pc) &&
               regfile_get(&registers, registers.layout->sp, &own->sp) && !thread->vfork_child;
    }
    if (thread->state == THREAD_ASLEEP)
        call = thread->sleeper->call;
    else if (!procfs_read_syscall(thread->tid, &call) || syscall_starts_child(call.number))
        return false;
    own->pc = call.pc;
    own->sp = call.sp;
    return true;
}

struct resumptions resumptions_of(struct process *process)
{
    struct resumptions all = { ARRAY_OF(struct resumption), process->space->users == 1 };
    AUTO_MAPS struct procfs_maps maps = { 0 };
    bool has_frames = process->arch->signal_context.tag;
    if (has_frames)
        all.is_complete &= !error_discard(procfs_read_maps(process_live_tid(process), &maps));
    for (struct thread *thread = process->threads; thread; thread = thread->next) {
        struct resumption own;
        if (thread->state == THREAD_EXITING)
            continue;
        all.is_complete &= find_own(thread, &own);
        utarray_push_back(&all.list, &own);
        for (unsigned i = 0; has_frames && own.sp && i < SEARCH_MAX_STACKS; i++)
            own.sp = add_signal_frames(&all, thread, &maps, own.sp);
    }
    return all;
}

bool resumption_move(struct resumption *resumption, uint64_t pc)
{
    struct thread *thread = resumption->thread;
    resumption->pc = pc;
    if (resumption->kept_at)
        return memory_write_as_program(thread->tid, resumption->kept_at, &pc, sizeof pc) ==
               sizeof pc;
    return thread->state == THREAD_STOPPED && thread_set_true_pc(thread, pc);
}

/* Where calls push nothing, a window has one instruction, and so no inside. */
const struct trampoline *resumption_caller(const struct resumption *resumption)
{
    const struct process *process = resumption->thread->process;
    uint64_t caller = 0;
    memory_read(process->space->memory.fd, resumption->sp, &caller,
                arch_pushed_size(process->arch));
    return areas_find(&process->space->areas, caller);
}
