#include <fcntl.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "stub/linux/sleeper.h"
#include "stub/session/sampler_private.h"
#include "stub/snapshot/take.h"

#define BATCH_NS (250 * NS_PER_MS)
#define HOLD_NS (SAMPLER_MAX_HOLD_MS * NS_PER_MS)

enum {
    MAPPINGS_DUTY = 1000, /* Reading them again unasked takes one part in so many of the time. */
};

static struct control *control_of(const struct sampler *sampler)
{
    return sampler->vigil.session->bridge->control;
}

static void hand_over(struct sampler *sampler, struct sample *sample)
{
    bool is_urgent = sample->held_until_ns || sample->kind == SAMPLE_OF_MAPPINGS;
    pthread_mutex_lock(&sampler->lock);
    DL_APPEND(sampler->queue, sample);
    sampler->backlog += sizeof *sample + sample->size;
    pthread_mutex_unlock(&sampler->lock);
    if (is_urgent)
        vigil_wake_worker(&sampler->vigil);
}

struct sample *sampler_take(struct sampler *sampler)
{
    pthread_mutex_lock(&sampler->lock);
    struct sample *sample = sampler->queue;
    if (sample) {
        DL_DELETE(sampler->queue, sample);
        sampler->backlog -= sizeof *sample + sample->size;
    }
    pthread_mutex_unlock(&sampler->lock);
    return sample;
}

static bool is_behind(struct sampler *sampler)
{
    pthread_mutex_lock(&sampler->lock);
    size_t backlog = sampler->backlog;
    pthread_mutex_unlock(&sampler->lock);
    return backlog > SAMPLER_MAX_BACKLOG;
}

static void read_mappings(struct sampler *sampler, struct sampled_process *own,
                          struct process *process)
{
    uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    const struct buffer *text = &own->snapshot.maps.text;
    AUTO_BUFFER struct buffer old = { 0 };
    buffer_add(&old, buffer_text(text), text->size);
    own->snapshot.live_tid = process_live_tid(process);
    bool has_changed = !error_discard(snapshot_read_maps(&own->snapshot)) &&
                       (old.size != text->size || memcmp(old.data, text->data, old.size) != 0);
    if (has_changed) {
        struct sample *sample = sample_new(SAMPLE_OF_MAPPINGS, own->pid, 0);
        sample->image = snapshot_empty(own->pid);
        snapshot_bind(&sample->image, process);
        sample->root_fd = procfs_open(own->snapshot.live_tid, "root", O_PATH | O_DIRECTORY);
        if (error_discard(snapshot_read_maps(&sample->image)))
            sample_free(sample);
        else
            hand_over(sampler, sample);
    }
    own->mappings_due_ns =
        clock_ns(CLOCK_MONOTONIC) + MAPPINGS_DUTY * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
}

/* A thread in memory that is not known yet has a new stack, or a new library. */
static void expect_mapped(struct sampler *sampler, struct sampled_process *own,
                          struct process *process, uint64_t pc, uint64_t sp)
{
    const struct procfs_mapping *code = procfs_find_mapping(&own->snapshot.maps, pc);
    const struct procfs_mapping *stack = procfs_find_mapping(&own->snapshot.maps, sp);
    if (!code || !code->executable || !stack || !stack->writable)
        read_mappings(sampler, own, process);
}

/* Moves the one thread out of the process's snapshot. */
static struct sample *take_sample(struct sampler *sampler, struct sampled_process *own,
                                  struct sampled_thread *thread)
{
    struct snapshot *snapshot = &own->snapshot;
    struct sample *sample = sample_new(SAMPLE_OF_THREAD, own->pid, thread->tid);
    sample->weight = sampler->ticks - thread->counted_tick;
    thread->counted_tick = sampler->ticks;
    sample->thread = *ARRAY_AT(struct snapshot_thread, &snapshot->threads, 0);
    utarray_clear(&snapshot->threads);
    spans_sort(&snapshot->copies);
    sample->copies = snapshot->copies;
    sample->size = snapshot->copied_size;
    snapshot->copies = ARRAY_OF(struct snapshot_copy);
    snapshot->copied_size = 0;
    return sample;
}

static void count_sleep(struct sampler *sampler, const struct sampled_process *own,
                        struct sampled_thread *thread, uint64_t last_tick)
{
    if (thread->state == SAMPLED_ASLEEP && last_tick > thread->counted_tick &&
        !sampler->options.only_running) {
        struct sample *sample = sample_new(SAMPLE_REPEATED, own->pid, thread->tid);
        sample->weight = last_tick - thread->counted_tick;
        hand_over(sampler, sample);
    }
    thread->counted_tick = MAX(thread->counted_tick, last_tick);
}

static bool is_back_in_sleep(struct sampled_thread *thread)
{
    struct procfs_status status;
    uint64_t switches = thread->switches_when_back;
    thread->switches_when_back = 0;
    return switches && procfs_read_syscall(thread->tid, &(struct syscall){ 0 }) &&
           procfs_read_status(thread->tid, &status) && status.switches == switches;
}

static bool sample_asleep(struct sampler *sampler, struct sampled_process *own,
                          struct sampled_thread *thread, struct thread *traced)
{
    struct caller caller = thread_as_caller(traced);
    struct sleeper sleeper;
    if (!sleeper_look(&caller, &sleeper) || (sampler->options.holds && !sleeper.is_fragile))
        return false;
    expect_mapped(sampler, own, traced->process, sleeper.call.pc, sleeper.call.sp);
    if (!snapshot_add_asleep(&own->snapshot, traced))
        return false;
    struct sample *sample = take_sample(sampler, own, thread);
    sample->is_asleep = true;
    hand_over(sampler, sample);
    return true;
}

static bool is_runnable(pid_t tid)
{
    struct procfs_stat stat;
    return procfs_read_stat(tid, &stat) && stat.state == 'R';
}

static void tick_thread(struct sampler *sampler, struct sampled_process *own,
                        struct sampled_thread *thread, struct thread *traced)
{
    if (thread->state == SAMPLED_STOPPING || thread->state == SAMPLED_HELD)
        return;
    bool sleeps_on =
        thread->state == SAMPLED_ASLEEP && (!thread->has_stirred || is_back_in_sleep(thread));
    thread->has_stirred = false;
    if (sleeps_on) {
        if (sampler->options.holds)
            count_sleep(sampler, own, thread, sampler->ticks);
        return;
    }
    count_sleep(sampler, own, thread, sampler->ticks - 1);
    if (sampler->options.only_running ? !is_runnable(thread->tid)
                                      : sample_asleep(sampler, own, thread, traced)) {
        thread->state = SAMPLED_ASLEEP;
    } else if (traced->resume.intent == INTENT_CONTINUE) {
        thread->state = SAMPLED_STOPPING;
        thread_request_stop(traced);
    } else {
        thread->state = SAMPLED_AWAKE;
    }
}

static struct sampled_thread *find_thread(const struct sampled_process *own, pid_t tid)
{
    struct sampled_thread *thread = NULL;
    if (own)
        HASH_FIND_INT(own->threads, &tid, thread);
    return thread;
}

static struct sampled_thread *add_thread(struct sampled_process *own, pid_t tid)
{
    struct sampled_thread *thread = NEW(struct sampled_thread);
    *thread = (struct sampled_thread){ tid, .fd = -1 };
    HASH_ADD_INT(own->threads, tid, thread);
    return thread;
}

static void drop_thread(struct sampler *sampler, struct sampled_process *own,
                        struct sampled_thread *thread)
{
    count_sleep(sampler, own, thread, thread->seen_tick);
    hand_over(sampler, sample_new(SAMPLE_THREAD_ENDED, own->pid, thread->tid));
    stirring_forget(sampler, thread);
    HASH_DEL(own->threads, thread);
    free(thread);
}

static void tick_process(struct sampler *sampler, struct sampled_process *own,
                         struct process *process)
{
    if (clock_ns(CLOCK_MONOTONIC) >= own->mappings_due_ns)
        read_mappings(sampler, own, process);
    stirring_find(sampler, own);
    FOR_EACH_THREAD(thread, process)
    {
        struct sampled_thread *known =
            find_thread(own, thread->tid) ?: add_thread(own, thread->tid);
        tick_thread(sampler, own, known, thread);
        known->seen_tick = sampler->ticks;
    }
    struct sampled_thread *thread, *next;
    HASH_ITER(hh, own->threads, thread, next) {
        if (thread->seen_tick != sampler->ticks)
            drop_thread(sampler, own, thread);
    }
}

/* A tick that is late puts off the next ones; none is made up for. */
static void on_tick(struct loop_timer *timer)
{
    struct sampler *sampler = CONTAINER_OF(timer, struct sampler, tick);
    bool is_skipped = is_behind(sampler);
    sampler->skipped_ticks += is_skipped;
    sampler->ticks += !is_skipped;
    for (struct sampled_process *own = sampler->processes; own && !is_skipped; own = own->hh.next) {
        struct process *process = control_find_process(control_of(sampler), own->pid);
        if (process && process->image_id == own->snapshot.image_id)
            tick_process(sampler, own, process);
    }
    uint64_t now = clock_ns(CLOCK_MONOTONIC), period = NS_PER_S / sampler->options.rate;
    if (sampler->options.holds || now - sampler->woke_worker_ns >= BATCH_NS) {
        sampler->woke_worker_ns = now;
        vigil_wake_worker(&sampler->vigil);
    }
    sampler->next_tick_ns = MAX(sampler->next_tick_ns + period, now + period / 2);
    loop_start_timer(control_of(sampler)->loop, timer, sampler->next_tick_ns - now);
}

static struct sampled_process *find_process(const struct sampler *sampler, pid_t pid)
{
    struct sampled_process *own;
    HASH_FIND_INT(sampler->processes, &pid, own);
    return own;
}

static void end_hold(struct sampler *sampler, struct sampled_thread *thread)
{
    thread->state = thread->switches_when_back ? SAMPLED_ASLEEP : SAMPLED_AWAKE;
    thread->held_until_ns = 0;
    vigil_resume(&sampler->vigil, thread->tid);
}

static void end_late_holds(struct loop_timer *timer)
{
    struct sampler *sampler = CONTAINER_OF(timer, struct sampler, hold_timer);
    uint64_t now = clock_ns(CLOCK_MONOTONIC), next = UINT64_MAX;
    for (struct sampled_process *own = sampler->processes; own; own = own->hh.next) {
        for (struct sampled_thread *thread = own->threads; thread; thread = thread->hh.next) {
            if (thread->state == SAMPLED_HELD && thread->held_until_ns <= now)
                end_hold(sampler, thread);
            else if (thread->state == SAMPLED_HELD)
                next = MIN(next, thread->held_until_ns);
        }
    }
    if (next != UINT64_MAX)
        loop_start_timer(control_of(sampler)->loop, timer, next - now);
}

struct release {
    struct loop_task task;
    struct sampler *sampler;
    pid_t pid, tid;
    uint64_t held_until_ns;
};

static void release(struct loop_task *task)
{
    AUTO_FREE struct release *request = CONTAINER_OF(task, struct release, task);
    struct sampled_thread *thread =
        find_thread(find_process(request->sampler, request->pid), request->tid);
    if (thread && thread->held_until_ns == request->held_until_ns)
        end_hold(request->sampler, thread);
}

void sampler_release(struct sampler *sampler, const struct sample *sample)
{
    if (sample->held_until_ns <= clock_ns(CLOCK_MONOTONIC))
        return;
    struct release *request = NEW(struct release);
    *request = (struct release){
        { .run = release }, sampler, sample->pid, sample->tid, sample->held_until_ns
    };
    loop_post(sampler->vigil.session->bridge->loop, &request->task);
}

/* Such a thread has used no processor where it is. On a busy machine, the stop finds many so. */
static bool has_just_woken(const struct sampled_thread *thread, const struct thread *traced)
{
    struct run_time now;
    struct syscall_return found;
    AUTO_CLOSE int passing = thread->fd < 0 ? run_time_open(thread->tid) : -1;
    if (!run_time_read(MAX(thread->fd, passing), &now) || now.turns == thread->time.turns ||
        !host_read_syscall(thread->tid, traced->process->space->memory.fd, &found))
        return false;
    const struct blocking_call *row = blocking_call_of(traced->process->arch, &found.call);
    return row && row->effect != STOP_CUTS_SENDING;
}

static bool on_stopped(struct vigil *vigil, struct thread *traced, const struct event *event UNUSED)
{
    struct sampler *sampler = CONTAINER_OF(vigil, struct sampler, vigil);
    struct sampled_process *own = find_process(sampler, traced->process->pid);
    struct sampled_thread *thread = find_thread(own, traced->tid);
    if (!thread || thread->state != SAMPLED_STOPPING)
        return false;
    if (sampler->options.only_running && has_just_woken(thread, traced)) {
        thread->counted_tick = sampler->ticks;
        thread->state = SAMPLED_AWAKE;
        return false;
    }
    if (traced->state == THREAD_STOPPED)
        expect_mapped(sampler, own, traced->process, thread_pc(traced), thread_sp(traced));
    snapshot_add_stopped(&own->snapshot, traced, sampler->options.holds);
    struct sample *sample = take_sample(sampler, own, thread);
    struct procfs_status status;
    sample->is_asleep = sampler->options.holds && !sampler->options.only_running &&
                        sample->thread.activity.is_in_call &&
                        procfs_read_status(thread->tid, &status);
    thread->switches_when_back = sample->is_asleep ? status.switches + 1 : 0;
    thread->state = sampler->options.holds ? SAMPLED_HELD : SAMPLED_AWAKE;
    if (sampler->options.holds) {
        sample->held_until_ns = thread->held_until_ns = clock_ns(CLOCK_MONOTONIC) + HOLD_NS;
        if (!loop_timer_is_running(&sampler->hold_timer))
            loop_start_timer(control_of(sampler)->loop, &sampler->hold_timer, HOLD_NS);
    }
    hand_over(sampler, sample);
    return sampler->options.holds;
}

static void on_began(struct vigil *vigil, struct process *process)
{
    struct sampler *sampler = CONTAINER_OF(vigil, struct sampler, vigil);
    struct sampled_process *own = NEW(struct sampled_process);
    *own = (struct sampled_process){ process->pid, .snapshot = snapshot_empty(process->pid) };
    snapshot_bind(&own->snapshot, process);
    own->snapshot.copied_at_ns = clock_ns(CLOCK_MONOTONIC);
    own->snapshot.max_stack = SAMPLER_MAX_STACK;
    HASH_ADD_INT(sampler->processes, pid, own);
    uint64_t period = NS_PER_S / sampler->options.rate;
    if (!loop_timer_is_running(&sampler->tick)) {
        sampler->next_tick_ns = own->snapshot.copied_at_ns + period;
        loop_start_timer(control_of(sampler)->loop, &sampler->tick, period);
    }
}

static void on_ended(struct vigil *vigil, pid_t pid)
{
    struct sampler *sampler = CONTAINER_OF(vigil, struct sampler, vigil);
    struct sampled_process *own = find_process(sampler, pid);
    while (own->threads)
        drop_thread(sampler, own, own->threads);
    hand_over(sampler, sample_new(SAMPLE_PROGRAM_ENDED, pid, 0));
    HASH_DEL(sampler->processes, own);
    snapshot_free(&own->snapshot);
    free(own);
    if (!sampler->processes) {
        loop_stop_timer(control_of(sampler)->loop, &sampler->tick);
        loop_stop_timer(control_of(sampler)->loop, &sampler->hold_timer);
    }
}

void sampler_init(struct sampler *sampler, struct session *session, struct sampler_options options)
{
    static const struct vigil_ops ops = { on_began, on_ended, on_stopped };
    *sampler = (struct sampler){
        .vigil = { session, &ops, .follows_children = options.follows_children },
        .options = options,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .tick.expired = on_tick,
        .hold_timer.expired = end_late_holds,
        .spare_descriptors = (unsigned)getdtablesize() / 4,
    };
}
