#include "stub/cli/thread_report.h"

#include <inttypes.h>

#include "arch/signal_cause.h"
#include "base/signals.h"
#include "stub/present/json.h"

struct thread_report thread_report_of(struct program *program, const struct snapshot_thread *thread,
                                      struct stack *stack)
{
    struct thread_report report = { program, thread, .wait = wait_of(program, thread, stack) };
    if (report.wait.kind == WAIT_FOR_MUTEX || report.wait.kind == WAIT_FOR_RWLOCK)
        report.lock = lock_name_at(stack, report.wait.address);
    else if (report.wait.kind == WAIT_FOR_FUTEX)
        report.lock.text = symbol_name_of(program->modules, report.wait.address);
    return report;
}

void thread_report_free(struct thread_report *report)
{
    free(report->lock.text);
}

void thread_report_add_title(struct output *output, const struct thread_report *report)
{
    const struct snapshot_thread *thread = report->thread;
    buffer_printf(&output->text, "%d", thread->tid);
    if (thread->name) {
        buffer_add_text(&output->text, " \"");
        output_add_styled(output, STYLE_HEADING, thread->name);
        buffer_add_char(&output->text, '"');
    }
    AUTO_FREE char *signal = thread->signal ? signal_name(thread->signal) : NULL;
    if (signal)
        buffer_printf(&output->text, " (%s)", signal);
}

static void add_signal_line(struct output *output, struct signal_cause cause)
{
    AUTO_FREE char *name = signal_name(cause.signal);
    AUTO_BUFFER struct buffer line = { 0 };
    buffer_add_text(&line, name);
    if (cause.has_address)
        buffer_printf(&line, " at address 0x%" PRIx64, cause.address);
    if (cause.sender)
        buffer_printf(&line, " from process %d", cause.sender);
    if (cause.code_name)
        buffer_printf(&line, ": %s (%s)", cause.meaning, cause.code_name);
    else
        buffer_printf(&line, ", with code %d", cause.code);
    output_add_styled(output, STYLE_PROBLEM, line.data);
    buffer_add_char(&output->text, '\n');
}

void thread_report_add_wait(struct output *output, const struct thread_report *report)
{
    const struct wait *wait = &report->wait;
    struct buffer *text = &output->text;
    if (wait->kind == WAIT_FOR_JOIN) {
        buffer_printf(text, wait->owner ? "thread %d to end" : "a thread to end", wait->owner);
        return;
    }
    if (wait->kind != WAIT_FOR_FUTEX)
        buffer_printf(text, "%s ", wait_kind_name(wait->kind));
    if (report->lock.text)
        output_add_styled(output, STYLE_VARIABLE, report->lock.text);
    if (report->lock.function) {
        buffer_add_text(text, " in ");
        output_add_styled(output, STYLE_FUNCTION, report->lock.function);
    }
    buffer_printf(text, report->lock.text ? " (0x%" PRIx64 ")" : "0x%" PRIx64, wait->address);
    if (wait->owner)
        buffer_printf(text, ", which thread %d holds", wait->owner);
    if (wait->owner && !snapshot_find_thread(&report->program->snapshot, wait->owner))
        buffer_add_text(text, " (not among these threads)");
}

void thread_report_add_lines(struct output *output, const struct thread_report *report)
{
    static const char *const states[] = {
        [ACTIVITY_UNKNOWN] = "Waiting",   [ACTIVITY_RUNNING] = "Running",
        [ACTIVITY_SLEEPING] = "Sleeping", [ACTIVITY_DISK_SLEEP] = "In uninterruptible sleep",
        [ACTIVITY_STOPPED] = "Stopped",
    };
    const struct arch *arch = report->program->view->arch;
    const struct activity *activity = &report->thread->activity;
    if (report->thread->signal_info)
        add_signal_line(output, signal_cause_of(arch, report->thread->signal_info));
    if (!activity->is_in_call && (!activity->state || report->thread->signal_info))
        return;
    buffer_add_text(&output->text, states[activity->state]);
    AUTO_FREE char *call = activity->is_in_call ? syscall_name(arch, activity->call.number) : NULL;
    if (call)
        buffer_printf(&output->text, " in %s", call);
    if (report->wait.kind > WAIT_FOR_FUTEX || report->lock.text) {
        buffer_add_text(&output->text, ", for ");
        thread_report_add_wait(output, report);
    }
    buffer_add_char(&output->text, '\n');
}

static void write_signal_cause(struct buffer *out, struct signal_cause cause)
{
    AUTO_FREE char *name = signal_name(cause.signal);
    json_write_open(out, "siginfo", '{');
    json_write_number(out, "signal", (uint32_t)cause.signal);
    json_write_text(out, "signal_name", name);
    buffer_printf(out, ",\"code\":%d", cause.code);
    json_write_text(out, "code_name", cause.code_name);
    if (cause.has_address)
        json_write_address(out, "address", cause.address);
    if (cause.sender)
        json_write_number(out, "sender", (uint32_t)cause.sender);
    buffer_add_char(out, '}');
}

static void write_wait(struct buffer *out, const struct thread_report *report)
{
    json_write_open(out, "waits_for", '{');
    json_write_text(out, "kind", wait_kind_name(report->wait.kind));
    json_write_address(out, "address", report->wait.address);
    json_write_text(out, "name", report->lock.text);
    json_write_text(out, "function", report->lock.function);
    if (report->wait.owner)
        json_write_number(out, "owner", (uint32_t)report->wait.owner);
    json_write_flag(out, "timed", report->wait.has_timeout);
    buffer_add_char(out, '}');
}

void thread_report_write_json(struct buffer *out, const struct thread_report *report)
{
    const struct snapshot_thread *thread = report->thread;
    const struct activity *activity = &thread->activity;
    const struct arch *arch = report->program->view->arch;
    json_write_number(out, "tid", (uint32_t)thread->tid);
    json_write_text(out, "name", thread->name);
    json_write_text(out, "unavailable", thread->unavailable);
    json_write_text(out, "state", activity_state_name(activity->state));
    AUTO_FREE char *call = activity->is_in_call ? syscall_name(arch, activity->call.number) : NULL;
    json_write_text(out, "syscall", call);
    if (report->wait.kind)
        write_wait(out, report);
    if (thread->signal)
        json_write_number(out, "signal", (uint32_t)thread->signal);
    if (thread->signal_info)
        write_signal_cause(out, signal_cause_of(arch, thread->signal_info));
}
