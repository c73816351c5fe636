/* One step of unwinding, from a machine frame to its caller's registers, and the methods that can
 * take it. */
#pragma once

#include "dwarf/unwind/codewalk.h"
#include "dwarf/unwind/frame.h"

/* Where one of a frame's registers can be found. */
struct register_slot {
    uint16_t dwarf;
    uint8_t home; /* enum register_home */
    uint8_t size; /* Of what was saved in memory; 0 for the address size. */
    uint64_t at;  /* The value itself, a DWARF number or an address, as `home` says. */
};

enum {
    REGISTER_SLOTS_MAX = 96
};

/* A frame's registers. Those without a slot were not saved. */
struct register_slots {
    const struct register_slot *slots;
    size_t count;
};

struct unwind_step {
    enum unwound_by method;
    bool has_cfa; /* The callee's. A step that ends the stack may still know it. */
    uint64_t cfa;
    uint64_t stack_floor; /* The caller's. */
    bool from_signal;     /* The callee is a signal trampoline, so the caller was interrupted. */
    uint64_t pc;          /* The caller's, as it was saved: signed, or with its Thumb bit. */
    bool to_thumb;
    struct register_slot slots[REGISTER_SLOTS_MAX];
    size_t slot_count;
    struct stack_end end;
};

enum step_result {
    STEP_NOT_APPLICABLE, /* The next method is tried. */
    STEP_DONE,
    STEP_END, /* step->end says why. */
};

/* Recovers the registers of the caller of `callee`, by the first method that applies. On false,
 * step->end says why the stack stops here. */
bool unwind_step(struct frame *callee, struct unwind_step *step);

/* The two halves of that: the methods alone, and for a thread that was left asleep the same after
 * recovering, into `callee`, the withheld registers that they need. */
bool unwind_by_methods(struct frame *callee, struct unwind_step *step);
bool unwind_sleeper(struct frame *callee, struct unwind_step *step);

/* The frame that a step has found. `registers` are the step's slots. */
struct frame step_caller(const struct unwind_step *step, const struct frame *callee,
                         const struct register_slots *registers);

/* How a frame's tables find its CFA: `offset` past DWARF register `base`. */
struct cfa_rule {
    unsigned base;
    int64_t offset;
    bool is_indirect; /* It takes more than that sum. */
};

/* Each is false where its tables say nothing of the frame. */
bool cfi_cfa_rule(const struct frame *frame, struct cfa_rule *rule);
bool exidx_cfa_rule(const struct frame *frame, struct cfa_rule *rule);

/* The methods. Each is given a step with no slots. */
enum step_result unwind_by_signal_context(struct frame *callee, struct unwind_step *step);
enum step_result unwind_by_cfi(struct frame *callee, struct unwind_step *step);
enum step_result unwind_by_exidx(struct frame *callee, struct unwind_step *step);
enum step_result unwind_by_epilogue(struct frame *callee, struct unwind_step *step);
enum step_result unwind_by_prologue(struct frame *callee, struct unwind_step *step);
enum step_result unwind_by_leaf(struct frame *callee, struct unwind_step *step);
enum step_result unwind_by_frame_pointer(struct frame *callee, struct unwind_step *step);

/* Whether `address` is just after a call, or is a signal trampoline: the test for a return address
 * that was guessed. */
bool is_return_address(struct stack *stack, uint64_t address);

/* Whether the frame is that of the program's ELF entry point, or of the loader's. */
bool is_in_entry_function(const struct frame *frame);

/* Whether the stack holds no return address from `floor` to its top. Only then does a zero in the
 * place of a frame pointer or return address prove that the stack began there. */
bool nothing_calls_from_above(struct stack *stack, uint64_t floor);

/* Whether the frame's PC is an address that was put on the stack without a call, as makecontext
 * does. What its registers lead to are no callers. */
bool was_never_called(const struct frame *caller);

/* Whether the frame is one of Go's runtime that has made its call on another stack. */
bool has_switched_stacks(const struct frame *frame);

/* `address` without a signature or a Thumb bit. */
uint64_t plain_code_address(const struct stack *stack, uint64_t address);

/* The trampoline whose code is at `address`, or NULL. */
const struct signal_frame *signal_trampoline_at(struct view *view, uint64_t address);

/* The DWARF numbers (uint16_t) of the registers that a callee must preserve. */
const UT_array *stack_callee_saved(const struct stack *stack);

static inline const struct reg_layout *frame_layout(const struct frame *frame)
{
    return frame->stack->thread.registers->layout;
}

/* What the machine code of the frame's function shows, or NULL. */
static inline const struct walked_function *frame_code(const struct frame *frame)
{
    return walk_function(frame->stack->modules, frame->lookup_pc);
}

static inline bool frame_get_sp(struct frame *frame, uint64_t *sp)
{
    return frame_get_register(frame, (unsigned)frame_layout(frame)->sp->dwarf, sp);
}

/* The CFI for the frame's address, or NULL. */
const struct cfi_row *frame_cfi_row(const struct frame *frame);

/* Where `frame` has a register. False if it was not saved. */
bool frame_find_slot(const struct frame *frame, unsigned dwarf, struct register_slot *slot);

void slot_read(struct stack *stack, struct register_slot slot, struct frame_register *result);

/* For methods. A later slot for a register replaces an earlier one. */

void step_set_slot(struct unwind_step *step, struct register_slot slot);
void step_drop_slot(struct unwind_step *step, unsigned dwarf);

/* The caller's register `dwarf` is wherever the callee's `source` is. */
void step_inherit(struct unwind_step *step, struct frame *callee, unsigned dwarf, unsigned source);

/* Begins the slots anew, with each register that the ABI has a callee preserve. */
void step_inherit_callee_saved(struct unwind_step *step, struct frame *callee);

/* Sets the callee's CFA, which is the caller's stack pointer. */
void step_set_cfa(struct unwind_step *step, struct frame *callee, uint64_t cfa);

/* Takes the caller's PC from its register `dwarf`, or ends the stack where that is unknown. */
enum step_result step_return_through(struct unwind_step *step, struct frame *callee,
                                     unsigned dwarf);

/* Returns STEP_END. `detail` is a constant, or NULL. */
enum step_result step_end(struct unwind_step *step, enum end_reason reason, uint64_t address,
                          const char *detail);
