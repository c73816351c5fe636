/* What run control's files offer each other. docs/architecture.md tells how they fit together. */
#pragma once

#include "stub/control/control.h"
#include "stub/control/restart.h"
#include "stub/control/space.h"
#include "stub/linux/blocked.h"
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

/* Brings its entry in the journal up to date, if it has to outlive dwstub. */
void process_journal(struct process *process);

/* An ERROR_LIMIT if the client can have no more processes. */
MUST_USE struct error *control_check_room(const struct control *control);

/* From its executable; NULL if that cannot be read. */
const struct arch *process_guess_arch(const struct process *process);

/* For describing the thread's system calls. */
struct caller thread_as_caller(const struct thread *thread);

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

void thread_set_state(struct thread *thread, enum kernel_state state);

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

/* Steps a thread whatever holds it, over an injected system call. */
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

void handle_signal_stop(struct thread *thread, enum restart_stop restart_stop);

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

/* Whether a queued signal will run a handler, or stop or end the program. */
bool signals_take_effect(const struct thread *thread);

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

/* For a thread that has been seen in a system call, and so is past any breakpoint. */
void pass_leave_behind(struct thread *thread);

/* inject.c */

/* Handles the stop of a thread that is running an injected system call; false for any other. */
bool injection_take_stop(struct thread *thread, const struct stop *stop);
void injection_abandon(struct thread *thread);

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
void advance_escort(struct process *process);
void advance_kill(struct process *process);
void advance_hidden(struct process *process);

/* The thread of a process that is being launched has done an exec. */
void launch_count_exec(struct thread *thread);

/* Each starts an ending, which later turns finish. */
void detach_begin(struct process *process);
void kill_begin(struct process *process);

/* Detaches, or hides the process for as long as it shares memory with one that stays. */
void process_disown(struct process *process);

/* Whether a thread must stay traced after a detach, to finish what it is in the middle of. */
bool thread_has_errand(const struct thread *thread);

/* Whether an ending has done all that it can do soon. */
bool process_is_let_go(const struct process *process);

/* Whether all that is left of an ending is to wait for threads that may never wake. */
bool process_is_abandoned(const struct process *process);
