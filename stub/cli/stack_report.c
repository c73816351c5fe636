#include "stub/cli/stack_report.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "stub/cli/thread_report.h"
#include "stub/present/json.h"
#include "stub/session/look.h"

/* One program's part. */
struct section {
    struct stack_report *report;
    struct program *program;
    struct evaluator evaluator;
    struct thread_report *threads; /* As the snapshot has them; zeroed until shown. */
};

/* An output like the report's, which goes on with `text`. Give that back afterwards. */
static struct output output_into(const struct stack_report *report, struct buffer text)
{
    return (struct output){ text, -1, report->output->color, report->output->json };
}

static void add_frames(struct section *section, struct output *output, struct stack *stack)
{
    const struct backtrace_style *style = &section->report->style;
    if (output->json)
        backtrace_write_json(&output->text, &section->evaluator, stack, style);
    else
        backtrace_add_text(output, &section->evaluator, stack, style);
}

static struct error *show_thread(struct section *section, const struct thread_report *thread,
                                 struct stack *stack)
{
    struct stack_report *report = section->report;
    struct output *output = report->output;
    if (output->json) {
        buffer_add_text(&output->text, report->shown ? ",{" : "{");
        thread_report_write_json(&output->text, thread);
    } else {
        buffer_add_text(&output->text, report->shown ? "\nThread " : "Thread ");
        thread_report_add_title(output, thread);
        if (report->names_processes)
            buffer_printf(&output->text, " of process %d", section->program->pid);
        buffer_add_text(&output->text, ":\n");
        thread_report_add_lines(output, thread);
    }
    add_frames(section, output, stack);
    buffer_add_text(&output->text, output->json ? "}" : "");
    report->shown++;
    return report->is_held ? NULL : output_flush_if_long(output);
}

static void merge_thread(struct section *section, const struct thread_report *thread,
                         struct stack *stack)
{
    struct stack_report *report = section->report;
    AUTO_BUFFER struct buffer key = { 0 };
    stack_key_of_places(&key, stack, &report->style);
    struct thread_group *group = groups_find(&report->groups, key.data);
    if (group->count++ == 0) {
        struct output frames = output_into(report, group->frames);
        add_frames(section, &frames, stack);
        group->frames = frames.text;
        group->first_tid = thread->thread->tid;
    }

    struct output list = output_into(report, group->threads);
    if (list.json) {
        json_write_open(&list.text, NULL, '{');
        if (report->names_processes)
            json_write_number(&list.text, "pid", (uint32_t)section->program->pid);
        thread_report_write_json(&list.text, thread);
        buffer_add_char(&list.text, '}');
    } else {
        buffer_add_text(&list.text, list.text.size ? ", " : "");
        thread_report_add_title(&list, thread);
        struct output state = output_into(report, (struct buffer){ 0 });
        thread_report_add_lines(&state, thread);
        group_add_state(group, buffer_text(&state.text));
        buffer_free(&state.text);
    }
    group->threads = list.text;
}

static struct error *add_thread(struct section *section, struct snapshot_thread *thread)
{
    struct stack_report *report = section->report;
    AUTO_STACK struct stack *stack = program_stack(section->program, thread);
    if (report->layout == STACKS_FOLDED) {
        AUTO_BUFFER struct buffer key = { 0 };
        stack_key_folded(&key, stack, &report->style);
        groups_find(&report->groups, key.data)->count++;
        return NULL;
    }
    struct thread_report *described =
        &section->threads[snapshot_thread_index(&section->program->snapshot, thread)];
    *described = thread_report_of(section->program, thread, stack);
    if (report->layout == STACKS_APART)
        return show_thread(section, described, stack);
    merge_thread(section, described, stack);
    return NULL;
}

static void add_cycle(const struct section *section, struct output *output, const size_t *cycle)
{
    if (output->json)
        json_write_open(&output->text, NULL, '[');
    else
        buffer_printf(&output->text, "\nDeadlock in process %d:\n", section->program->pid);
    for (; *cycle != WAIT_CYCLE_END; cycle++) {
        const struct thread_report *thread = &section->threads[*cycle];
        if (output->json) {
            json_write_number(&output->text, NULL, (uint32_t)thread->thread->tid);
            continue;
        }
        buffer_add_text(&output->text, "  Thread ");
        thread_report_add_title(output, thread);
        buffer_add_text(&output->text, " waits for ");
        thread_report_add_wait(output, thread);
        buffer_add_char(&output->text, '\n');
    }
    buffer_add_text(&output->text, output->json ? "]" : "");
}

static void find_deadlocks(const struct section *section)
{
    const struct snapshot *snapshot = &section->program->snapshot;
    AUTO_FREE struct wait *waits = xcalloc(utarray_len(&snapshot->threads), sizeof *waits);
    for (size_t i = 0; i < utarray_len(&snapshot->threads); i++)
        waits[i] = section->threads[i].wait;
    AUTO_ARRAY UT_array cycles = ARRAY_OF(size_t);
    waits_find_cycles(snapshot, waits, &cycles);

    struct output output = output_into(section->report, section->report->deadlocks);
    bool begins_cycle = true;
    ARRAY_EACH(size_t, index, &cycles) {
        if (begins_cycle)
            add_cycle(section, &output, index);
        begins_cycle = *index == WAIT_CYCLE_END;
    }
    section->report->deadlocks = output.text;
}

static void write_head(struct buffer *out, const struct program *program)
{
    json_write_document(out);
    json_write_number(out, "pid", (uint32_t)program->pid);
    json_write_text(out, "arch", program->view->arch->name);
}

static void write_tail(struct buffer *out, const struct program *program)
{
    backtrace_write_modules(out, program->modules);
    uint64_t pause_ns;
    if (program_pause_ns(program, &pause_ns))
        json_write_number(out, "pause_us", pause_ns / NS_PER_US);
}

/* The document is written as it is made, since it can be far larger than anything else. */
static void end_document(struct stack_report *report)
{
    struct buffer *text = &report->output->text;
    if (report->output->json) {
        buffer_printf(text, "],\"deadlocks\":[%s],%s}\n", buffer_text(&report->deadlocks),
                      buffer_text(&report->tail));
        report->shown = 0;
    } else {
        buffer_add_text(text, buffer_text(&report->deadlocks));
    }
    buffer_truncate(&report->deadlocks, 0);
    buffer_truncate(&report->tail, 0);
}

static struct error *add_threads(struct section *section, struct snapshot_thread *first, bool alone)
{
    TRY(add_thread(section, first));
    ARRAY_EACH(struct snapshot_thread, thread, &section->program->snapshot.threads) {
        if (!alone && thread != first)
            TRY(add_thread(section, thread));
    }
    find_deadlocks(section);
    return NULL;
}

struct error *stack_report_add(struct stack_report *report, struct program *program,
                               struct snapshot_thread *first, bool alone)
{
    struct output *output = report->output;
    bool is_merged = report->layout != STACKS_APART;
    report->pids.icd.sz = sizeof(pid_t);
    utarray_push_back(&report->pids, &program->pid);
    if (output->json && !report->head.size)
        write_head(is_merged ? &report->head : &output->text, program);
    if (output->json && !is_merged)
        json_write_open(&output->text, "threads", '[');

    size_t count = utarray_len(&program->snapshot.threads);
    struct section section = { report, program,
                               .threads = xcalloc(count, sizeof *section.threads) };
    evaluator_init(&section.evaluator, program->view, program->modules);
    struct error *error = add_threads(&section, first, alone);
    evaluator_free(&section.evaluator);
    for (size_t i = 0; i < count; i++)
        thread_report_free(&section.threads[i]);
    free(section.threads);

    if (output->json && !(is_merged && report->names_processes))
        write_tail(&report->tail, program);
    if (!is_merged)
        end_document(report);
    return error;
}

static void add_group(struct stack_report *report, const struct thread_group *group)
{
    struct buffer *text = &report->output->text;
    if (report->layout == STACKS_FOLDED) {
        buffer_printf(text, "%s %zu\n", group->key, group->count);
    } else if (report->output->json) {
        json_write_open(text, NULL, '{');
        buffer_printf(text, "\"count\":%zu,\"threads\":[%s],%s}", group->count, group->threads.data,
                      group->frames.data);
    } else {
        buffer_printf(text, "%s%zu thread%s: %s", report->shown++ ? "\n" : "", group->count,
                      group->count == 1 ? "" : "s", group->threads.data);
        if (group->count > 1 && report->style.locals)
            buffer_printf(text, "; with the variables of %d", group->first_tid);
        buffer_printf(text, "\n%s%s", buffer_text(&group->states), group->frames.data);
    }
}

void stack_report_finish(struct stack_report *report)
{
    if (!report->groups)
        return;
    if (report->output->json)
        buffer_printf(&report->output->text, "%s,\"groups\":[", report->head.data);
    groups_sort(&report->groups);
    for (const struct thread_group *group = report->groups; group; group = group->hh.next)
        add_group(report, group);
    if (report->names_processes) {
        json_write_open(&report->tail, "pids", '[');
        ARRAY_EACH(pid_t, pid, &report->pids)
            json_write_number(&report->tail, NULL, (uint32_t)*pid);
        buffer_add_char(&report->tail, ']');
    }
    end_document(report);
}

void stack_report_free(struct stack_report *report)
{
    groups_free(&report->groups);
    array_free(&report->pids);
    buffer_free(&report->head);
    buffer_free(&report->tail);
    buffer_free(&report->deadlocks);
}

void stack_report_read_all(struct program *program)
{
    AUTO_EVALUATOR struct evaluator evaluator = { 0 };
    evaluator_init(&evaluator, program->view, program->modules);
    ARRAY_EACH(struct snapshot_thread, thread, &program->snapshot.threads) {
        AUTO_STACK struct stack *stack = program_stack(program, thread);
        AUTO_BUFFER struct buffer unused = { 0 };
        backtrace_write_json(&unused, &evaluator, stack,
                             &(struct backtrace_style){ .locals = true });
    }
}
