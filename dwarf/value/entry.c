/* A caller often describes what it passed by its own entry values, and so on through thousands of
 * frames. So each answer is kept with the stack, and questions wait in a list rather than on
 * dwstub's own stack: one that needs another is dropped, and asked again when that is answered. */
#include "dwarf/value/entry.h"

#include "base/alloc.h"
#include "dwarf/machine/loclist.h"
#include "dwarf/source/die.h"

enum passed {
    PASSED_REGISTER,
    PASSED_POINTEE,
    PASSED_ON_STACK,
    PASSED_PARAMETER,
};

/* A hash key, so without padding. */
struct question {
    struct frame *callee; /* Never an inline frame. */
    uint64_t how;         /* enum passed */
    uint64_t which;       /* A DWARF register, an offset or a DIE's `addr`. */
};

struct entry_answer {
    struct question question;
    enum value_state state;
    enum value_origin origin;
    bool live;
    struct cell value;
    UT_hash_handle hh;
    char reason[];
};

struct entry_work {
    UT_array questions; /* struct question; each waits for the one after it */
};

static bool fail(struct evaluation *evaluation, const char *reason)
{
    evaluation->state = VALUE_NO_ENTRY_VALUE;
    evaluation->reason = reason;
    return false;
}

static bool parameter_matches(struct context *caller, Dwarf_Die *parameter,
                              const struct question *question)
{
    Dwarf_Attribute attribute;
    Dwarf_Die formal;
    if (question->how == PASSED_PARAMETER)
        return dwarf_formref_die(call_attribute(parameter, DW_AT_call_parameter, &attribute),
                                 &formal) &&
               (uintptr_t)die_origin(&formal).addr == question->which;
    if (!dwarf_attr(parameter, DW_AT_location, &attribute))
        return false;
    const struct expression *place = &location_list_of(caller->module, &attribute)->otherwise;
    struct operation operation;
    if (!expression_only_operation(place, &operation))
        return false;
    if (question->how != PASSED_ON_STACK)
        return operation.meaning == DW_OP_regx && operation.operands[0] == question->which;
    uint64_t sp = (uint64_t)caller->frame->stack->thread.registers->layout->sp->dwarf;
    return operation.meaning == DW_OP_bregx && operation.operands[0] == sp &&
           operation.operands[1] == question->which;
}

static bool compute(struct context *caller, struct evaluation *evaluation,
                    Dwarf_Attribute *attribute, struct cell *value)
{
    return machine_compute(&caller->host, evaluation,
                           &location_list_of(caller->module, attribute)->otherwise, NULL, value);
}

static bool compute_passed(struct context *caller, struct evaluation *evaluation,
                           const struct call_site *site, const struct question *question,
                           struct cell *value)
{
    Dwarf_Die die = site->die;
    unsigned name = question->how == PASSED_POINTEE ? DW_AT_call_data_value : DW_AT_call_value;
    DIE_EACH_CHILD(parameter, &die) {
        Dwarf_Attribute attribute;
        if (!parameter_matches(caller, &parameter, question) ||
            !call_attribute(&parameter, name, &attribute))
            continue;
        if (compute(caller, evaluation, &attribute, value))
            return !evaluation->is_doubtful || fail(evaluation, doubtful_reason);
        if (is_withheld(evaluation->state, evaluation->reason))
            return false;
        if (evaluation->state == VALUE_NOT_SAVED || evaluation->state == VALUE_OPTIMIZED_OUT)
            return fail(evaluation, "the caller no longer has what it passed");
        return false;
    }
    return fail(evaluation, "the call site does not record what was passed");
}

static bool check_target(struct context *caller, struct evaluation *evaluation,
                         const struct call_site *site, const struct function *callee)
{
    static const char elsewhere[] = "the call site may have reached it through a tail call";
    if (site->is_direct)
        return call_site_calls(caller->frame->stack->modules, site, callee) ||
               fail(evaluation, elsewhere);
    Dwarf_Die die = site->die;
    Dwarf_Attribute attribute;
    struct cell target;
    if (!call_attribute(&die, DW_AT_call_target, &attribute) ||
        !compute(caller, evaluation, &attribute, &target))
        return fail(evaluation, "the call was indirect, and its target is not recorded");
    return (target.bits & caller->host.view->arch->abi->code_address_mask) == callee->entry ||
           fail(evaluation, elsewhere);
}

static bool ask_caller(struct evaluator *evaluator, struct entry_work *work,
                       struct evaluation *evaluation, const struct question *question,
                       struct cell *value)
{
    struct modules *modules = question->callee->stack->modules;
    const struct function *callee = function_at(modules, question->callee->lookup_pc);
    struct frame *frame = frame_outer(question->callee);
    if (!callee || !frame || frame->interrupted)
        return fail(evaluation, "its caller is not known");
    const struct call_site *site = call_site_at(modules, frame->pc);
    if (!site)
        return fail(evaluation, "the compiler recorded nothing about the call");
    evaluator->view->live_reads += frame->live;
    struct context caller = context_new(evaluator, site->module, frame);
    caller.entry_work = work;
    caller.is_in_call_site = true;
    if (!check_target(&caller, evaluation, site, callee) ||
        !compute_passed(&caller, evaluation, site, question, value))
        return false;
    return !function_may_reenter(modules, callee) ||
           fail(evaluation, "tail calls may have entered the function again since its call");
}

static unsigned hash_of(const struct question *question)
{
    return (unsigned)(question->callee->level + 1021 * (question->how + 4 * question->which));
}

static const struct entry_answer *find_answer(const struct question *question)
{
    struct entry_answer *answer;
    HASH_FIND_BYHASHVALUE(hh, question->callee->stack->entry_answers, question, sizeof *question,
                          hash_of(question), answer);
    return answer;
}

static void free_answers(struct stack *stack)
{
    HASH_FREE_ALL(stack->entry_answers, free);
}

/* Answers the last question, unless that adds another. */
static void work_on_last(struct evaluator *evaluator, struct entry_work *work)
{
    unsigned count = utarray_len(&work->questions);
    struct question question = *ARRAY_AT(struct question, &work->questions, count - 1);
    struct evaluation evaluation = { .arena = &evaluator->arena };
    struct cell value = { 0 };
    uint64_t live_reads = evaluator->view->live_reads;
    bool is_known = ask_caller(evaluator, work, &evaluation, &question, &value);
    if (utarray_len(&work->questions) > count)
        return;
    size_t reason_size = is_known ? 0 : strlen(evaluation.reason) + 1;
    struct entry_answer *answer = xcalloc(1, sizeof *answer + reason_size);
    answer->question = question;
    answer->state = is_known ? VALUE_OK : evaluation.state;
    answer->origin = MAX(evaluation.origin, ORIGIN_ENTRY_VALUE);
    answer->live = evaluator->view->live_reads != live_reads;
    answer->value = value;
    if (!is_known)
        memcpy(answer->reason, evaluation.reason, reason_size);
    HASH_ADD_BYHASHVALUE(hh, question.callee->stack->entry_answers, question, sizeof question,
                         hash_of(&question), answer);
    question.callee->stack->free_entry_answers = free_answers;
    utarray_pop_back(&work->questions);
}

static bool ask(struct context *context, struct evaluation *evaluation, enum passed how,
                uint64_t which, struct cell *value)
{
    if (!context->frame)
        return fail(evaluation, "it exists only in a frame of its function");
    struct question question = { frame_host(context->frame), how, which };
    const struct entry_answer *answer = find_answer(&question);
    if (!answer && context->entry_work) {
        utarray_push_back(&context->entry_work->questions, &question);
        return fail(evaluation, "it waits for an outer frame");
    }
    if (!answer) {
        struct entry_work work = { ARRAY_OF(struct question) };
        utarray_push_back(&work.questions, &question);
        while (utarray_len(&work.questions) > 0)
            work_on_last(context->evaluator, &work);
        array_free(&work.questions);
        answer = find_answer(&question);
    }
    context->evaluator->view->live_reads += answer->live;
    evaluation_note_origin(evaluation, answer->origin);
    *value = answer->value;
    if (answer->state != VALUE_OK) {
        evaluation->state = answer->state;
        evaluation->reason = answer->reason;
    }
    return answer->state == VALUE_OK;
}

static struct cell cell_of_register(const uint8_t *bytes, size_t size)
{
    struct cell_type type = { .kind = CELL_UNSIGNED };
    type.width = 8 * (unsigned)MIN(size, sizeof(uint128_t));
    return cell_load(type, bytes, size);
}

/* A function that stands at its first instruction still has what it was passed, unless that
 * instruction also begins a loop; but then the compiler would not speak of entry values there. */
static bool read_unchanged(struct frame *frame, unsigned dwarf, struct cell *value)
{
    const struct function *function =
        frame->interrupted ? function_at(frame->stack->modules, frame->pc) : NULL;
    if (!function || function->entry != frame->pc)
        return false;
    struct frame_register contents;
    frame_read_register(frame, dwarf, &contents);
    if (contents.state == REGISTER_KNOWN)
        *value = cell_of_register(contents.bytes, contents.size);
    return contents.state == REGISTER_KNOWN;
}

static bool read_recorded(struct frame *frame, unsigned dwarf, struct cell *value)
{
    struct entry_records *records = frame->stack->view->entry_records;
    uint8_t bytes[REG_MAX_SIZE];
    size_t size = records ? records->read(records, frame, dwarf, bytes) : 0;
    if (size > 0)
        *value = cell_of_register(bytes, size);
    return size > 0;
}

bool entry_register(struct context *context, struct evaluation *evaluation, unsigned dwarf,
                    size_t pointee_size, struct cell *value)
{
    if (pointee_size > 0)
        return ask(context, evaluation, PASSED_POINTEE, dwarf, value);
    struct frame *frame = context->frame ? frame_host(context->frame) : NULL;
    if (frame && read_unchanged(frame, dwarf, value))
        evaluation_note_origin(evaluation, ORIGIN_ENTRY_VALUE);
    else if (frame && read_recorded(frame, dwarf, value))
        evaluation_note_origin(evaluation, ORIGIN_RECORDED_ENTRY);
    else
        return ask(context, evaluation, PASSED_REGISTER, dwarf, value);
    return true;
}

bool entry_stack_slot(struct context *context, struct evaluation *evaluation, uint64_t offset,
                      struct cell *value)
{
    return ask(context, evaluation, PASSED_ON_STACK, offset, value);
}

bool entry_parameter(struct context *context, struct evaluation *evaluation, Dwarf_Die *parameter,
                     uint64_t *value)
{
    struct cell passed;
    if (!ask(context, evaluation, PASSED_PARAMETER, (uintptr_t)die_origin(parameter).addr, &passed))
        return false;
    *value = (uint64_t)passed.bits;
    return true;
}

void entry_read_passed_register(struct context *context, const struct call_site *site,
                                unsigned dwarf, struct frame_register *result)
{
    struct question question = { .how = PASSED_REGISTER, .which = dwarf };
    struct evaluation evaluation = { .arena = &context->evaluator->arena,
                                     .steps = context->passed_steps };
    struct context caller = context_new(context->evaluator, site->module, context->frame);
    struct cell value;
    caller.is_in_call_site = true;
    if (compute_passed(&caller, &evaluation, site, &question, &value))
        cell_to_register(value, result);
    context->passed_steps = evaluation.steps;
}

void cell_to_register(struct cell cell, struct frame_register *result)
{
    *result = (struct frame_register){ .state = REGISTER_KNOWN, .size = cell_size(cell.type) };
    memcpy(result->bytes, &cell.bits, result->size);
}
