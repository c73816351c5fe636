/* C expressions, compiled in a frame of subject.c, evaluated and printed; and natvis files. */
#include "dwarf/expr/expr.h"

#include <assert.h>

#include "base/alloc.h"
#include "dwarf/file/debug_file.h"
#include "dwarf/natvis/natvis.h"
#include "stub/present/value.h"
#include "tests/fuzz/fuzz.h"

enum {
    PAST_PROLOGUE = 32
};

/* Loaded once, and kept for all inputs. */
static struct {
    struct view view;
    struct regfile registers;
    struct modules *modules;
    struct stack *stack;
} subject;

static void load_subject(void)
{
    subject.modules = fuzz_open_module(fuzz_subject_path());
    struct module *module = modules_at(subject.modules, 0);
    subject.view = fuzz_view(module_arch(module));

    const struct reg_layout *layout = reg_layout_get(subject.view.arch, &(struct cpu){ 0 });
    AUTO_FREE void *zeros = xcalloc(1, layout->regsets[REGSET_GENERAL].size);
    GElf_Ehdr header;
    gelf_getehdr(module_elf(module), &header);
    subject.registers.layout = layout;
    regfile_supply(&subject.registers, NT_PRSTATUS, zeros, layout->regsets[REGSET_GENERAL].size);
    regfile_set(&subject.registers, layout->pc, header.e_entry + PAST_PROLOGUE);
    regfile_set(&subject.registers, layout->sp, 0x200);
    regfile_set(&subject.registers, layout->fp, 0x300);
    subject.stack =
        stack_new(&subject.view, subject.modules,
                  (struct view_thread){ 1, &subject.registers, .thread_pointer = 0x400 });
    assert(stack_frame(subject.stack, 0)->scope_count > 0);
}

static void show(const char *text)
{
    struct frame *frame = stack_frame(subject.stack, 0);
    struct expr_scope scope = expr_scope_of_frame(frame);
    AUTO_BUFFER struct buffer shown = { 0 };
    AUTO_EXPR struct expr *expr = NULL;
    AUTO_ERROR struct error *error = expr_compile(text, &scope, &expr);
    if (error) {
        expr_add_error_place(&shown, text, error);
        return;
    }
    AUTO_EVALUATOR struct evaluator evaluator;
    evaluator_init(&evaluator, &subject.view, subject.modules);
    const struct value *value =
        expr_evaluate(expr, &(struct expr_context){ &evaluator, .frame = frame });
    render_value_text(&shown, value);
    render_value_json(&shown, value);
}

void fuzz_expr(struct input input)
{
    if (!subject.stack)
        load_subject();
    AUTO_FREE char *text = xmemdup(input.bytes, input.size, input.size + 1);
    show(text);
}

/* Printers last as long as the modules, so those are loaded anew. */
void fuzz_natvis(struct input input)
{
    struct natvis_set set = { 0 };
    AUTO_FREE char *warning = NULL;
    if (!error_discard(natvis_add_text(&set, "fuzz.natvis", (const char *)input.bytes, input.size,
                                       &warning))) {
        load_subject();
        modules_files(subject.modules)->natvis = &set;
        show("n");
        show("n[2]");
        show("n.size()");
        stack_free(TAKE(subject.stack));
        modules_free(TAKE(subject.modules));
    }
    natvis_set_free(&set);
}
