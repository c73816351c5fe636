#include "stub/inspect/breakpoints/trigger.h"

#include <ctype.h>
#include <errno.h>

#include "base/alloc.h"
#include "base/text.h"
#include "stub/present/value.h"

static const char blanks[] = " \t\r\n";

/* The expressions, compiled for one place. */
struct plan {
    struct expr *condition; /* May be NULL. */
    UT_array logged;        /* struct expr * */
};

static struct error *parse_hit_count(const char *text, struct hit_count_rule *rule)
{
    *rule = (struct hit_count_rule){ 1, UINT64_MAX, 1 };
    if (text_is_blank(text))
        return NULL;
    const char *start = text + strspn(text, blanks);
    AUTO_FREE char *sign = xstrndup(start, strspn(start, "=<>%"));
    const char *digits = start + strlen(sign);
    digits += strspn(digits, blanks);
    char *end;
    errno = 0;
    uint64_t count = (uint64_t)strtoll(digits, &end, 10);
    bool is_number = isdigit((unsigned char)*digits) && !errno && text_is_blank(end);

    if (is_number && (!*sign || !strcmp(sign, ">=") || !strcmp(sign, ">")))
        rule->first = count + !strcmp(sign, ">");
    else if (is_number && (!strcmp(sign, "==") || !strcmp(sign, "=")))
        rule->first = rule->last = count;
    else if (is_number && count && (!strcmp(sign, "<=") || !strcmp(sign, "<")))
        rule->last = count - !strcmp(sign, "<");
    else if (is_number && count && !strcmp(sign, "%"))
        rule->period = count;
    else
        return error_new(ERROR_INVALID, "'%s' is not a hit count; write 5, == 5, < 5 or %% 5",
                         text);
    return NULL;
}

static void end_message_part(UT_array *parts, struct buffer *part)
{
    char *text = buffer_take(part);
    utarray_push_back(parts, (void *)&text);
}

static struct error *parse_message(const char *text, UT_array *parts)
{
    AUTO_BUFFER struct buffer part = { 0 };
    for (; *text; text++) {
        if (*text == '\\' && (text[1] == '{' || text[1] == '}')) {
            buffer_add_char(&part, *++text);
        } else if (*text != '{') {
            buffer_add_char(&part, *text);
        } else {
            const char *end = strchr(text, '}');
            if (!end)
                return error_new(ERROR_INVALID, "a { in the message is not closed; write \\{");
            end_message_part(parts, &part);
            buffer_add(&part, text + 1, (size_t)(end - text - 1));
            TRY(error_wrap(expr_check_syntax(buffer_text(&part), NULL), "in {%s}",
                           buffer_text(&part)));
            end_message_part(parts, &part);
            text = end;
        }
    }
    end_message_part(parts, &part);
    return NULL;
}

struct error *trigger_set_rules(struct trigger *trigger, struct trigger_rules rules)
{
    trigger->message = ARRAY_OF(char *);
    TRY(parse_hit_count(rules.hit_count, &trigger->hit_count));
    if (!text_is_blank(rules.log_message))
        TRY(parse_message(rules.log_message, &trigger->message));
    if (text_is_blank(rules.condition))
        return NULL;
    trigger->condition = xstrdup(rules.condition);
    return error_wrap(expr_check_syntax(rules.condition, NULL), "in the condition");
}

static void plan_clear(struct plan *plan)
{
    expr_free(TAKE(plan->condition));
    array_free(&plan->logged);
}

static struct error *plan_compile(struct plan *plan, const struct trigger *trigger,
                                  struct expr_scope scope)
{
    plan->logged = expr_array();
    if (trigger->condition)
        TRY(error_wrap(expr_compile_condition(trigger->condition, &scope, &plan->condition),
                       "in the condition"));
    for (size_t i = 1; i < utarray_len(&trigger->message); i += 2) {
        const char *text = *ARRAY_AT(char *, &trigger->message, i);
        struct expr *expr = NULL;
        TRY(error_wrap(expr_compile(text, &scope, &expr), "in {%s}", text));
        utarray_push_back(&plan->logged, (void *)&expr);
    }
    return NULL;
}

static void add_logged_value(struct buffer *line, const struct value *value)
{
    AUTO_BUFFER struct buffer text = { 0 };
    if (value->state == VALUE_OK && value_is_string(value) &&
        value_string(value, RENDER_MAX_STRING, &text) == STRING_COMPLETE)
        text_add_printable(line, text.data, text.size);
    else
        render_value_text(line, value);
}

static void log_message(struct trigger *trigger, const struct plan *plan,
                        const struct expr_context *context)
{
    AUTO_BUFFER struct buffer line = { 0 };
    for (size_t i = 0; i < utarray_len(&trigger->message); i++) {
        if (i % 2 == 0)
            buffer_add_text(&line, *ARRAY_AT(char *, &trigger->message, i));
        else
            add_logged_value(
                &line, expr_evaluate(*ARRAY_AT(struct expr *, &plan->logged, i / 2), context));
    }
    trigger->ops->says(trigger, buffer_text(&line));
}

/* A hit that cannot be judged is not passed over in silence. Returns whether it stops. */
static bool report_undecided(struct trigger *trigger, const char *reason)
{
    AUTO_FREE char *line = xasprintf("A breakpoint's condition or message is unknown: %s", reason);
    trigger->ops->says(trigger, line);
    return utarray_len(&trigger->message) == 0;
}

static bool should_stop(struct trigger *trigger, const struct plan *plan, struct frame *frame)
{
    const struct target *target = trigger->placer->target;
    AUTO_EVALUATOR struct evaluator evaluator = { 0 };
    evaluator_init(&evaluator, target->view, target->modules);
    struct expr_context context = { &evaluator, .frame = frame };
    if (plan->condition) {
        const struct value *value = expr_evaluate(plan->condition, &context);
        if (value->state != VALUE_OK)
            return report_undecided(trigger, value->reason);
        if (!expr_is_true(value))
            return false;
    }
    const struct hit_count_rule *rule = &trigger->hit_count;
    uint64_t hits = ++trigger->hits;
    if (hits < rule->first || hits > rule->last || hits % rule->period != 0)
        return false;
    if (utarray_len(&trigger->message) == 0)
        return true;
    log_message(trigger, plan, &context);
    return false;
}

static struct trigger *trigger_of(struct placement *placement)
{
    return CONTAINER_OF(placement, struct trigger, placement);
}

static void release_site(struct placed_site *site)
{
    if (site->data)
        plan_clear(site->data);
    free(TAKE(site->data));
}

static struct error *prepare_site(struct placed_site *site)
{
    release_site(site);
    site->data = NEW(struct plan);
    return plan_compile(site->data, trigger_of(site->placement), placed_site_scope(site));
}

static bool hit_site(struct placed_site *site, struct thread *thread)
{
    struct trigger *trigger = trigger_of(site->placement);
    AUTO_STACK struct stack *stack = placed_site_stack(site, thread);
    if (!should_stop(trigger, site->data, placed_site_frame(site, stack)))
        return false;
    trigger->ops->stops(trigger, thread, site);
    return true;
}

static void on_sites_changed(struct placement *placement)
{
    trigger_of(placement)->ops->changed(trigger_of(placement));
}

/* Any code may touch the memory, so names are looked up where the thread is. */
static bool hit_watchpoint(struct breakpoint *watchpoint, struct thread *thread)
{
    struct trigger *trigger = CONTAINER_OF(watchpoint, struct trigger, watchpoint);
    AUTO_STACK struct stack *stack = target_stack_of(trigger->placer->target, thread);
    struct frame *frame = stack_frame(stack, 0);
    if (!frame)
        return false;
    CLEANUP(plan_clear) struct plan plan = { 0 };
    AUTO_ERROR struct error *error = plan_compile(&plan, trigger, expr_scope_of_frame(frame));
    if (error ? !report_undecided(trigger, error->message) : !should_stop(trigger, &plan, frame))
        return false;
    trigger->ops->stops(trigger, thread, NULL);
    return true;
}

struct error *trigger_arm(struct trigger *trigger, struct placer *placer)
{
    static const struct placement_ops site_ops = { prepare_site, hit_site, release_site,
                                                   on_sites_changed };
    static const struct breakpoint_ops watchpoint_ops = { .hit = hit_watchpoint };
    struct process *process = placer_process(placer);
    if (!process)
        return error_new(ERROR_NOT_FOUND, "the program has exited");
    trigger->placer = placer;
    trigger->hits = 0;
    if (!trigger->placement.where.text) {
        trigger->watchpoint.ops = &watchpoint_ops;
        return breakpoint_insert(process, &trigger->watchpoint);
    }
    trigger->placement.ops = &site_ops;
    placer_add(placer, &trigger->placement);
    struct placed_site *site;
    DL_FOREACH(trigger->placement.sites, site)
        placed_site_insert(site, process);
    return NULL;
}

void trigger_disarm(struct trigger *trigger)
{
    placer_remove(&trigger->placement);
    breakpoint_remove(&trigger->watchpoint);
    trigger->placer = NULL;
}

void trigger_free(struct trigger *trigger)
{
    trigger_disarm(trigger);
    where_free(&trigger->placement.where);
    free(trigger->condition);
    ARRAY_EACH(char *, part, &trigger->message)
        free(*part);
    array_free(&trigger->message);
}
