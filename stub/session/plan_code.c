#include "stub/session/plan_code.h"

#include "dwarf/forecast/anchor.h"
#include "dwarf/forecast/bytecode.h"
#include "protocol/agent/programs.h"
#include "stub/session/plan_reads.h"

/* A thread that stands at the place. Some rules trust a location only on one side of the CFA, and
 * these numbers are on the other side unless the CFI says otherwise. */
enum {
    MADE_UP_REGISTER = 0x800,
    MADE_UP_STACK_POINTER = 0x1000,
    MADE_UP_FRAME_POINTER = 0x40000000,
};

struct made_up_thread {
    struct view view; /* The program's memory, with zeros wherever it has none. */
    struct view *real;
    struct regfile registers;
    struct evaluator evaluator;
    struct stack *stack;
};

static size_t read_or_make_up(struct view *view, uint64_t address, void *bytes, size_t size)
{
    struct view *real = CONTAINER_OF(view, struct made_up_thread, view)->real;
    size_t known = real->read(real, address, bytes, size);
    memset((char *)bytes + known, 0, size - known);
    return size;
}

static bool fetch_zeros(struct regfile *file, unsigned regset, uint8_t *image)
{
    memset(image, 0, file->layout->regsets[regset].size);
    return true;
}

static void make_up_thread(struct made_up_thread *thread, struct program *program, uint64_t pc)
{
    const struct reg_layout *layout = reg_layout_baseline(program->view->arch);
    struct regfile *registers = &thread->registers;
    *thread = (struct made_up_thread){ *program->view, program->view,
                                       .registers = { layout, .fetch = fetch_zeros } };
    thread->view.read = read_or_make_up;
    thread->view.entry_records = NULL;
    ARRAY_EACH(const struct reg, reg, &layout->regs) {
        if (reg->regset == REGSET_GENERAL && reg->dwarf != NO_DWARF_NUMBER)
            regfile_set(registers, reg, MADE_UP_REGISTER);
    }
    regfile_set(registers, layout->sp, MADE_UP_STACK_POINTER);
    regfile_set(registers, layout->fp, MADE_UP_FRAME_POINTER);
    regfile_set(registers, layout->pc, pc);
    evaluator_init(&thread->evaluator, &thread->view, program->modules);
    thread->stack =
        stack_new(&thread->view, program->modules, (struct view_thread){ .registers = registers });
}

static void free_thread(struct made_up_thread *thread)
{
    evaluator_free(&thread->evaluator);
    stack_free(thread->stack);
    regfile_free(&thread->registers);
}

struct frame *plan_frame_of(const struct where_place *place, struct stack *stack)
{
    const void *function = place->scope_count ? place->scopes[place->scope_count - 1].addr : NULL;
    struct frame *frame = stack_frame(stack, 0);
    while (frame && frame->kind == FRAME_INLINE &&
           frame->scopes[frame->scope_count - 1].addr != function)
        frame = frame_outer(frame);
    if (frame)
        frame->statement = place->statement;
    return frame;
}

static struct prospect foresee_local(struct forecast *forecast, const struct variable *variable)
{
    return forecast->returned ? anchor_kept(forecast, variable)
                              : anchor_variable(forecast, variable);
}

static void foresee_kept(const struct plan *plan, struct forecast *forecast)
{
    ARRAY_EACH(const struct variable *, variable, &plan->kept)
        plan_foresee_keeping(forecast, foresee_local(forecast, *variable));
}

/* As plan_run. */
static void foresee_run(const struct plan *plan, struct forecast *forecast)
{
    if (plan->condition)
        expr_foresee_condition(plan->condition, forecast);
    ARRAY_EACH(struct expr *, print, &plan->prints)
        plan_foresee_showing(forecast, expr_foresee(*print, forecast));
    if (forecast->returned && plan->wants_result)
        plan_foresee_showing(forecast, *forecast->returned);
    ARRAY_EACH(const struct variable *, argument, &plan->arguments)
        plan_foresee_showing(forecast, foresee_local(forecast, *argument));
}

static void foresee_return(const struct plan *plan, struct forecast *forecast,
                           const struct where_place *place)
{
    Dwarf_Die function = place->scope_count ? *place->scopes : (Dwarf_Die){ 0 };
    struct prospect result =
        anchor_result(forecast, place->module, place->scope_count ? &function : NULL);
    forecast->returned = &result;
    foresee_kept(plan, forecast);
    foresee_run(plan, forecast);
    forecast->returned = NULL;
}

static bool reads_by_note(const struct forecast *forecast, unsigned number)
{
    ARRAY_EACH(const struct foreseen_read, read, &forecast->reads) {
        if (term_uses_note(read->address, number))
            return true;
    }
    return false;
}

static bool is_listed_earlier(const UT_array *variables, const struct variable *const *variable)
{
    for (const struct variable *const *other = utarray_front(variables); other < variable;
         other++) {
        if (*other == *variable)
            return true;
    }
    return false;
}

/* Has the thread note those words of its arguments by which it will find memory at the return. */
static void add_notes(const struct plan *plan, struct forecast *entry,
                      const struct where_place *place, struct buffer *collection)
{
    AUTO_FORECAST struct forecast later = forecast_new(entry->evaluator, entry->frame);
    foresee_return(plan, &later, place);
    ARRAY_EACH(const struct variable *, variable, &plan->kept) {
        for (unsigned word = 0; word < ANCHOR_KEPT_WORDS; word++) {
            struct note note = anchor_note(entry, *variable, word);
            if (!term_is_computable(note.term) || !reads_by_note(&later, note.number) ||
                is_listed_earlier(&plan->kept, variable))
                continue;
            AUTO_BUFFER struct buffer code = { 0 };
            term_emit_note(&code, note.term, note.number);
            buffer_add_char(&code, AGENT_END);
            programs_add(collection, &code);
        }
    }
}

struct plan_code plan_to_code(const struct plan *plan, struct program *program,
                              const struct where_place *place, const struct where_place *exit)
{
    struct plan_code code = { 0 };
    CLEANUP(free_thread) struct made_up_thread thread;
    make_up_thread(&thread, program, (exit ?: place)->address);
    struct frame *frame = plan_frame_of(exit ?: place, thread.stack);
    if (!frame || !frame->module)
        return code;

    AUTO_FORECAST struct forecast forecast = forecast_new(&thread.evaluator, frame);
    forecast.has_entry_record = plan->needs_entry_record;
    forecast.is_doubtful = place->twin != NULL; /* Only the caller tells which was called. */
    if (exit)
        foresee_return(plan, &forecast, place);
    else if (plan->is_return)
        foresee_kept(plan, &forecast);
    else
        foresee_run(plan, &forecast);
    code.is_complete = !forecast.is_doubtful && plan_collect_reads(&forecast, &code.collection);

    if (plan->is_return && !exit)
        add_notes(plan, &forecast, place, &code.collection);
    if (plan->condition && !plan->is_return)
        expr_to_bytecode(plan->condition,
                         &(struct expr_context){ &thread.evaluator, .frame = frame },
                         &code.condition);
    return code;
}

void plan_code_free(struct plan_code *code)
{
    buffer_free(&code->condition);
    buffer_free(&code->collection);
}
