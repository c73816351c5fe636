/* Runs generated code on this processor, in a traced child that shares an arena with the test.
 * It is apart from the unit tests so that it can run in the ARM guest, which has no libcheck. */
#pragma once

#undef NDEBUG
#include <assert.h>
#include <sys/types.h>

#include "arch/trampoline.h"

enum {
    DATA_SIZE = 256,
    STACK_SIZE = 2048,
    MOST_STACK_USED = 480,
};

struct arena {
    uint8_t place[16]; /* The window, and a trap. */
    uint8_t routine[4096];
    uint8_t trampoline[UINT16_MAX + 1];
    uint8_t stack[STACK_SIZE];
    uint8_t data[DATA_SIZE];
    uint8_t saved[IR_SAVED_REGISTERS_SIZE];
    uint64_t results[1024];
    uint8_t frames[2048];
};

struct rig {
    const struct arch *arch;
    const struct reg_layout *layout;
    struct arena *arena;
    pid_t child;
    uint64_t seed;
    struct window window;
    UT_array marks;
    struct regfile start; /* What the program has at the place. */
};

extern struct rig rig;

static inline uint64_t address_of(const void *pointer)
{
    return (uintptr_t)pointer;
}

uint64_t random_word(void);
unsigned random_below(size_t limit);

/* A number that is often one of those at which operations go wrong. */
uint64_t random_operand(void);

size_t read_arena(void *context, uint64_t address, void *bytes, size_t size);
uint64_t value_of(struct regfile *registers, const struct reg *reg);

void rig_start(void);
void rig_end(void);

/* Chooses new starting registers, and fills the stack and the data. */
void rig_shuffle(void);

/* Makes the window end in a call of what follows it, where that pushes; or do nothing. */
void rig_set_window(bool calls);

void rig_put_code(uint8_t *place, const struct buffer *code);

/* Each also gives the child the starting registers, at the trampoline. `routine` may be NULL. */
void rig_install_stops(const struct trampoline_stop *stops, size_t count, const struct ir *routine);
void rig_install(const struct ir *program, const struct ir *routine);

struct regfile rig_registers(void);
void rig_set_registers(struct regfile *registers);

/* Resumes the child with this ptrace request, and returns the signal that stops it. */
int rig_resume(int request);
int rig_wait(void);

/* Takes the registers of a thread in generated code back to the program's. Returns the state. */
enum mark_state rig_undo(struct regfile *registers);

/* Asserts that they are the starting ones, but for the PC. */
void rig_check_registers(struct regfile *registers);

/* Runs to the trap after the window, and asserts that the program could not tell. */
void rig_finish(void);

/* The first is for the child. The second has it unwind from a signal where it is stopped, and
 * asserts that it finds the starting registers at `pc`. */
void prepare_unwinding(void);
void check_unwinding(uint64_t pc);

#define AUTO_REGFILE CLEANUP(regfile_free)

void test_bytecode(void), test_folding(void), test_refusals(void);
void test_operations(void), test_saved_registers(void), test_undo(void), test_waiting(void);
void test_reach(void), test_errand(void), test_return(void);
