/* What run control's files offer each other. docs/architecture.md tells how they fit together. */
#pragma once

#include "stub/control/control.h"
#include "stub/control/space.h"
#include "stub/linux/ptrace.h"

/* control.c */

/* Asks for a turn before the loop next sleeps. */
void control_wake(struct control *control);

/* Does now what needs no new stop: advances each process's phase, and resumes and interrupts. */
void control_settle(struct control *control);

/* Each queues a callback, which runs where it is free to change anything. */
void control_complete(struct process *process, bool give_process, struct error *error);
void control_announce_pause(struct control *control, struct pause *pause);
void control_withdraw_pause(struct control *control, const struct pause *pause);

/* process.c */

struct process *process_new(struct control *control, pid_t pid, enum phase phase,
                            struct space *space);

/* Frees it with its threads, without touching the program. */
void process_free(struct process *process);

/* Visible or not. */
struct process *process_lookup(const struct control *control, pid_t pid);

/* Learns the architecture: from a stopped thread, or for NULL from the executable. */
void process_identify(struct process *process, const struct thread *stopped);
void process_set_layout(struct process *process, const struct reg_layout *layout);

/* Lets the thread that vforked this process go on. */
void process_release_vfork_parent(struct process *process);

/* Whether no thread in it runs or has yet to stop. */
bool space_is_settled(const struct control *control, const struct space *space);

/* Announces the pauses that are ready; all of them, without their process, if it is `leaving`. */
void process_announce_pauses(struct process *process, bool leaving);

/* thread.c */

struct thread *thread_new(struct process *process, pid_t tid, enum kernel_state state);
void thread_free(struct thread *thread);
void thread_move(struct thread *thread, struct process *process);

/* The thread will not stop again: ends all that it was in the middle of. */
void thread_retire(struct thread *thread);

/* Visible or not. */
struct thread *thread_lookup(const struct control *control, pid_t tid);

void thread_set_state(struct thread *thread, enum kernel_state state, bool stalled);

/* Sets the intent alone, dropping any range. */
void thread_set_intent(struct thread *thread, enum intent intent);

/* Drops what the client has asked of it, and takes over what the client is in the middle of. */
void thread_lose_client(struct thread *thread);

/* registers.c */

/* Reads code at `address` into `bytes`, as of the instruction set that the stopped thread is in. */
struct code thread_code(struct thread *thread, uint64_t address, uint8_t *bytes, size_t size);

void thread_set_pc(struct thread *thread, uint64_t pc);
void thread_flush_registers(struct thread *thread);
void thread_restore_registers(struct thread *thread, const struct regfile *saved);
bool thread_read_named_register(struct thread *thread, const char *name, uint64_t *value);

/* schedule.c */

/* Each makes the next schedule() look at threads again. A NULL space means all. */
void thread_changed(struct thread *thread);
void process_changed(struct process *process);
void space_changed(struct control *control, const struct space *space);

/* Makes each changed thread run or stop, as its intent and what holds it say. No other code lets a
 * thread run the program's instructions. */
void schedule(struct control *control);

/* Steps a thread whatever holds it: over an injected system call, or out of a call's. */
void schedule_forced_step(struct thread *thread);

/* Some threads have become THREAD_STOPPING. After a while, those that will not stop soon are marked
 * as stalled. */
void schedule_expect_stops(struct control *control);
void schedule_find_stalls(struct loop_timer *timer);

/* collect.c */

/* Handles every stop that the kernel has; false if there was none. */
bool collect(struct control *control);
void collect_stop(struct thread *thread, const struct stop *stop);

/* trap.c */

void handle_signal_stop(struct thread *thread);

/* The thread has done one instruction. */
void handle_step(struct thread *thread);

/* lifecycle.c */

void handle_birth(struct thread *parent, enum stop_kind kind);
void handle_exec(struct control *control, pid_t pid);
void handle_exiting(struct thread *thread);
void handle_exit(struct thread *thread, int status);

/* A stop of a thread that run control does not know, yet or any more. */
void handle_stray(struct control *control, const struct stop *stop);
void strays_free(struct control *control);

/* report.c */

bool policy_reports(const struct process *process, enum event_kind kind);

/* Gives a stopped thread an event, which holds it until it is reported or dropped. */
void thread_post(struct thread *thread, struct event event);

/* The event will never be reported: its signal is queued, and its child is let go. */
void thread_drop_event(struct thread *thread);

/* Decides what all-stop holds; true if control_next_event has something to give. */
bool report_prepare(struct control *control);

/* signals.c */

/* Queues a signal to deliver at the thread's next resume. */
void signals_add(struct thread *thread, int number);

/* Whether this arrival is only the echo of a queued signal that was sent again. */
bool signals_claim(struct thread *thread, const siginfo_t *info);

/* Delivers the queue; returns the signal to resume with. */
int signals_deliver(struct thread *thread);

/* Keeps the queue back for one instruction; false if it has nothing to deliver. */
bool signals_postpone(struct thread *thread);

/* Until the thread's next stop, signals stay in the kernel's queue, and so in their order. */
void signals_mask(struct thread *thread);
void signals_unmask(struct thread *thread);
void signals_free(struct thread *thread);

/* Whether the thread's own instruction raised it. */
bool signal_is_fault(const siginfo_t *info);

/* pass.c */

/* If the thread is on a site that can only be stepped over, starts holding the others for that. */
void pass_claim_step_over(struct thread *thread);

/* Gets the thread ready to run past its breakpoint, if it is on one. False if it cannot be resumed
 * now, because it waits for the others or because its instruction has just been emulated. */
bool pass_begin(struct thread *thread);

/* How to resume a thread that would otherwise be resumed in `mode`. */
enum resume_mode pass_resume_mode(struct thread *thread, enum resume_mode mode);

/* At any stop: puts the trap back, moves the PC out of a detour, and lets the others go. */
void pass_end(struct thread *thread);

/* call.c */

/* The client is about to write the stopped thread's registers, or to resume it. */
void calls_note_write(struct thread *thread);
void calls_note_resume(struct thread *thread);

/* The client has written the PC. */
void calls_note_jump(struct thread *thread);

/* The client is gone: sees each of its calls to the end. */
void calls_take_over(struct thread *thread);

/* Whether a fault is only the return of such a call, to a stack that cannot be executed. */
bool calls_claim_fault(struct thread *thread);

/* Starts the step that a stopped thread may need before calls_cut_short; false if it needs none. */
bool calls_leave_syscall(struct thread *thread);

/* Puts a stopped thread back where it was before any call. */
void calls_cut_short(struct thread *thread);
void calls_free(struct thread *thread);

/* inject.c */

/* Handles the stop of a thread that is running an injected system call; false for any other. */
bool injection_take_stop(struct thread *thread, const struct stop *stop);
void injection_abandon(struct thread *thread);

/* displaced.c */

/* The client is about to write memory, which may be the pad. */
void displaced_note_write(struct process *process, uint64_t address, const void *bytes,
                          size_t size);

/* The client has moved the thread from `origin`, where it had the registers `before`. */
void displaced_note_jump(struct thread *thread, const struct regfile *before, uint64_t origin);
void displaced_note_resume(struct thread *thread, enum intent intent);

/* The client is gone. A thread that is not stopped now needs displaced_repair once it is. */
void displaced_take_over(struct thread *thread);
void displaced_repair(struct thread *thread);
void displaced_forget(struct thread *thread);

/* Whether the trap at `address` only ends the step of a client that is gone. */
bool displaced_claims_trap(const struct thread *thread, uint64_t address);

/* atomic.c */

/* If a single step cannot get the thread anywhere, puts traps where it is to stop instead. */
bool atomic_step_begin(struct thread *thread);

/* The thread has trapped at `pc`: whether that was the end of such a step. */
bool atomic_step_finish(struct thread *thread, uint64_t pc);

/* At any stop: takes those traps out. */
void atomic_step_end(struct thread *thread);

/* The thread has trapped at its PC. If that is inside an exclusive sequence, sees to it that its
 * next try gets through, and is true. `in_hardware` turns the debug registers off for that try. */
bool atomic_expect_retry(struct thread *thread, bool in_hardware);
void atomic_forget_retry(struct thread *thread);

/* breakpoint.c */

/* Calls the owners of the site, or of the debug registers that were `hit`. If one votes to stop,
 * fills in the event's breakpoint fields. */
void breakpoints_vote(struct site *site, struct thread *thread, struct event *event);
void watchpoints_vote(const struct debug_slots *hit, struct thread *thread, struct event *event);

/* Whether the breakpoint that voted for the thread's pending event, or its twin, is still there. */
bool breakpoint_event_stands(struct thread *thread);

void breakpoints_inherit(struct process *parent, struct process *child);

/* Removes the process's hardware breakpoints and watchpoints; with `software`, its space's too. */
void breakpoints_clear(struct process *process, bool software);

/* watch.c */

/* Fits the process's watchpoints, with `added` if it is not NULL, into debug registers. */
MUST_USE struct error *watch_plan(struct process *process, const struct breakpoint *added);

/* Brings a stopped thread's debug registers up to date, or turns them off. */
void watch_sync(struct thread *thread);
void watch_disable(struct thread *thread);

/* After a SIGTRAP: those of the thread's debug registers that it hit. */
struct debug_slots watch_find_hits(const struct thread *thread, const siginfo_t *info);

/* attach.c and detach.c: what each phase does once the threads have settled. */

void advance_launch(struct process *process);
void advance_attach(struct process *process);
void advance_detach(struct process *process);
void advance_kill(struct process *process);
void advance_hidden(struct process *process);

/* The thread of a process that is being launched has done an exec. */
void launch_count_exec(struct thread *thread);

/* Each starts an ending, which later turns finish. */
void detach_begin(struct process *process);
void kill_begin(struct process *process);

/* Detaches, or hides the process for as long as it shares memory with one that stays. */
void process_disown(struct process *process);

/* Whether all that is left of an ending is to wait for threads that may never wake. */
bool process_is_abandoned(const struct process *process);
