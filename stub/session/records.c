#include "stub/session/records.h"

#include "base/alloc.h"
#include "stub/session/heirs.h"
#include "stub/session/hook.h"
#include "stub/session/jumps.h"

enum {
    THREAD_RECORD_MAX_DISTANCE = 4096, /* From the thread pointer. */
    NEAR_FRAMES_SIZE = 4096,
};

/* A thread, by its id in its own namespace, or by its thread pointer. */
struct known_thread {
    uint64_t key;
    pid_t tid;
    UT_hash_handle hh;
};

struct recorded_hit {
    struct hit hit;
    struct taken_record *taken;

    /* For one that hurries, which the loop times. */
    enum hook_wait wait;
    struct loop *loop;
    struct loop_task beginning, end;
    struct loop_timer patience;
};

void records_forget_threads(struct program *program)
{
    HASH_FREE_ALL(program->known_threads, free);
}

static bool is_thread_of(pid_t tid, const struct record *record, uint64_t thread_pointer)
{
    struct procfs_status status;
    if (record->tid)
        return procfs_read_status(tid, &status) && status.inner_tid == (pid_t)record->tid;
    return thread_record_address(tid) - thread_pointer + THREAD_RECORD_MAX_DISTANCE <
           2 * THREAD_RECORD_MAX_DISTANCE;
}

/* A new thread may have the thread pointer of one that has exited. */
static pid_t find_tid(struct program *program, const struct record *record, uint64_t thread_pointer)
{
    if (record->tid && program->inner_pid == program->pid)
        return (pid_t)record->tid;
    uint64_t key = record->tid ?: thread_pointer;
    struct known_thread *known;
    HASH_FIND(hh, program->known_threads, &key, sizeof key, known);
    if (known && (record->tid || thread_belongs_to(program->pid, known->tid)))
        return known->tid;
    if (!known) {
        known = NEW(struct known_thread);
        known->key = key;
        HASH_ADD(hh, program->known_threads, key, sizeof key, known);
    }
    AUTO_ARRAY UT_array tids = procfs_list(program->pid, "task");
    known->tid = utarray_len(&tids) == 1 && !record->tid ? program->pid : 0;
    ARRAY_EACH(const pid_t, tid, &tids) {
        if (!known->tid && is_thread_of(*tid, record, thread_pointer))
            known->tid = *tid;
    }
    return known->tid;
}

static void free_hit(struct recorded_hit *recorded)
{
    regfile_free(&recorded->hit.thread.registers);
    record_free(recorded->taken);
    free(recorded);
}

static void check_patience(struct loop_timer *timer)
{
    struct recorded_hit *recorded = CONTAINER_OF(timer, struct recorded_hit, patience);
    if (!hit_is_overdue(&recorded->hit)) {
        loop_start_timer(recorded->loop, timer, NS_PER_MS);
        return;
    }
    recorded->hit.has_run_on |= recorded->wait == HOOK_WAITS_BRIEFLY;
    recorded->hit.haste.cancelled = true;
    if (recorded->hit.has_run_on)
        record_let_go(recorded->taken);
}

static void begin_timing(struct loop_task *task)
{
    struct recorded_hit *recorded = CONTAINER_OF(task, struct recorded_hit, beginning);
    loop_start_timer(recorded->loop, &recorded->patience, NS_PER_MS);
}

static void end_timing(struct loop_task *task)
{
    struct recorded_hit *recorded = CONTAINER_OF(task, struct recorded_hit, end);
    loop_stop_timer(recorded->loop, &recorded->patience);
    free_hit(recorded);
}

static void release(struct hit *hit)
{
    struct recorded_hit *recorded = CONTAINER_OF(hit, struct recorded_hit, hit);
    if (recorded->loop)
        loop_post(recorded->loop, &recorded->end);
    else
        free_hit(recorded);
}

static void hurry(struct program *program, struct recorded_hit *recorded)
{
    recorded->hit.busy_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    recorded->loop = program->session->bridge->loop;
    recorded->beginning.run = begin_timing;
    recorded->end.run = end_timing;
    recorded->patience.expired = check_patience;
    loop_post(recorded->loop, &recorded->beginning);
}

static struct recorded_hit *hit_of(struct program *program, struct taken_record *taken)
{
    const struct record *record = &taken->record;
    struct recorded_hit *recorded = NEW(struct recorded_hit);
    struct hit *hit = &recorded->hit;
    struct snapshot_thread *thread = &hit->thread;
    recorded->taken = taken;
    thread->registers = trampoline_load_registers(program->view->arch, record->registers,
                                                  record->pc, &thread->thread_pointer);
    thread->tid = find_tid(program, record, thread->thread_pointer);
    thread->inner_tid = (pid_t)record->tid;
    regfile_get(&thread->registers, thread->registers.layout->sp, &hit->sp);
    hit->pc = record->pc;
    hit->time_ns = duration_ns((uint64_t)record->time.tv_sec, (uint64_t)record->time.tv_nsec);
    hit->time_ns =
        hit->time_ns ? hit->time_ns - program->clock_offset_ns : clock_ns(CLOCK_MONOTONIC);
    hit->has_run_on = !record_still_waits(taken);
    hit->release = release;
    return recorded;
}

static void judge(struct hook *hook, struct recorded_hit *recorded)
{
    struct program *program = hook->program;
    struct hit *hit = &recorded->hit;
    const struct record *record = &recorded->taken->record;
    if (record->lost != program->lost_seen)
        program->lost_at_ns = MAX(program->lost_at_ns, hit->time_ns - 1);
    program->lost_seen = record->lost;
    if (!hook->ops->filter_record && record->waits && hit->has_run_on) {
        program->lost_late++;
        program->lost_at_ns = MAX(program->lost_at_ns, hit->time_ns);
        return;
    }
    recorded->wait = hook->ops->filter_record ? hook->ops->filter_record(hook, hit) : HOOK_WAITS;
    if (recorded->wait == HOOK_IGNORES)
        return;
    if (recorded->wait != HOOK_WAITS)
        hurry(program, recorded);
    else
        program->record = recorded->taken;
    program->record_sp = hit->sp;
    hook->ops->hit(hook, hit);
    program->record = NULL;
}

/* A child of fork becomes a program of its own, whose thread then has this hit again, if it still
 * waits. True for a child of vfork that the hook is to see. */
static bool take_heirs_record(struct program *program, const struct jump *jump,
                              struct recorded_hit *recorded)
{
    struct hit *hit = &recorded->hit;
    const struct hook_ops *ops = jump->ops;
    if (!program->session->ops->forked)
        return false;
    AUTO_ARRAY UT_array heirs = ARRAY_OF(pid_t);
    heirs_find(program, (pid_t)recorded->taken->record.pid, &heirs);
    ARRAY_EACH(const pid_t, pid, &heirs) {
        if (heir_shares_memory(program, *pid))
            hit->thread.tid = hit->vfork_child = *pid;
        else
            heir_announce(program, *pid);
    }
    if (hit->vfork_child)
        return ops->sees_vforks;
    program->lost_late += !ops->filter_record && (hit->has_run_on || !utarray_len(&heirs));
    return false;
}

static bool is_toll(const struct record *record)
{
    return record->gate & GATE_TOLL_FLAG;
}

static void deliver(struct program *program, const struct jump *jump, struct taken_record *taken)
{
    struct recorded_hit *recorded = hit_of(program, taken);
    pid_t pid = (pid_t)taken->record.pid;
    session_begin_work(program->session, !program->has_just_launched);
    bool is_own = !pid || pid == program->inner_pid;
    if (is_toll(&taken->record)) {
        if (is_own && jump->ops->charge)
            jump->ops->charge(jump->hook, &recorded->hit, TOLL_NS);
    } else if (is_own || take_heirs_record(program, jump, recorded)) {
        judge(jump->hook, recorded);
    }
    if (!recorded->hit.is_kept)
        release(&recorded->hit);
}

/* A record that needs no thread is quick to look at, and has its report even as dwstub ends. */
void records_drain(struct program *program)
{
    struct jumps *jumps = program->jumps;
    if (!jumps || !jumps->patcher.channel)
        return;
    struct slow_work sure = { .local_only = true },
                     *usual = &program->session->bridge->worker->work;
    for (struct taken_record *taken; (taken = channel_take(jumps->patcher.channel));) {
        const struct jump *jump = jumps_find(jumps, &taken->record);
        slow_work_switch(taken->record.waits ? usual : &sure);
        if (jump && !slow_work_cancelled()) {
            deliver(program, jump, taken);
            continue;
        }
        program->lost_late += jump && !jump->ops->filter_record && !is_toll(&taken->record);
        record_free(taken);
    }
    slow_work_switch(usual);
}

uint64_t records_lost(const struct program *program)
{
    const struct channel *channel = program->jumps ? program->jumps->patcher.channel : NULL;
    return program->lost_late + (channel ? channel_lost(channel) : 0);
}

/* What no thread can change is in the files too, which outlast the process. */
static size_t read_later(struct program *program, uint64_t address, void *bytes, size_t size,
                         bool *is_live)
{
    const struct procfs_mapping *mapping = procfs_find_mapping(&program->snapshot.maps, address);
    bool is_fixed = mapping && mapping->inode && !mapping->writable && !mapping->shared;
    size_t got = snapshot_read(&program->snapshot, address, bytes, size, is_live);
    *is_live |= !is_fixed && !record_still_waits(program->record);
    struct module *module =
        got || !procfs_is_file_code(mapping) ? NULL : modules_find(program->modules, address);
    const uint8_t *file = module ? module_file_bytes(module, address, &got) : NULL;
    if (file)
        memcpy(bytes, file, got = MIN(got, size));
    return got;
}

/* Strings are read in chunks, and what lies past the end of one that was collected is not needed.
 * Nor are the callers' frames, which the unwinder looks ahead to: the thread has since left them.
 */
size_t records_read(struct program *program, uint64_t address, void *bytes, size_t size,
                    bool *is_live)
{
    size_t done = 0;
    bool has_met_piece = false;
    for (size_t part = 1; done < size && part > 0; done += part) {
        char *into = (char *)bytes + done;
        part = size - done;
        if (record_read(&program->record->record, program->view->arch, address + done, into, &part))
            has_met_piece = true;
        else if (!program->record->record.waits &&
                 (has_met_piece || address + done - program->record_sp < NEAR_FRAMES_SIZE))
            part = 0;
        else
            part = read_later(program, address + done, into, part, is_live);
    }
    return done;
}
