/* Machine code for the intermediate form. A trampoline is where a window's jump leads: it runs the
 * window's instructions, some of them after a program of dwstub's, and jumps back. The program's
 * registers, flags, vector state, red zone and shadow stack are as if it had not run. */
#pragma once

#include "arch/ir.h"
#include "arch/syscalls.h"
#include "arch/window.h"
#include "base/buffer.h"

/* Where the program's registers are. */
enum mark_state {
    MARK_ENTRANCE,  /* In the processor, and nothing has been done for this instruction yet. */
    MARK_LIVE,      /* In the processor. */
    MARK_RETURNING, /* Likewise, and all that is left of the function is to return. */
    MARK_PUSHED,    /* Likewise, but for the stack pointer: see struct moved. */
    MARK_LOWERED,   /* Likewise, with the stack pointer at the frame. */
    MARK_SAVED,     /* In the frame, but for the flags. */
    MARK_FRAMED,    /* In the frame. */
};

/* Holds from `offset` in a trampoline to the next mark. Plain data, as struct window is. */
struct trampoline_mark {
    uint16_t offset;
    uint8_t original; /* The offset in the window of the instruction that is to run next. */
    uint8_t state;    /* enum mark_state */
};

/* What runs before the window's instruction at `address`. */
struct trampoline_stop {
    uint64_t address;
    const struct ir *program;
};

struct trampoline_plan {
    const struct arch *arch;
    uint64_t address;          /* Of the code to be made. */
    const uint64_t *routines;  /* Their addresses, for IR_CALL. */
    bool reads_thread_pointer; /* The processor lets IR_SAVE_REGISTERS do that. */
    bool mutes_syscalls;       /* Each gives 0 instead, by one instruction of the same size. */
};

/* Whether IR_REGISTER can name it. */
bool trampoline_keeps(const struct arch *arch, const struct reg *reg);

/* Each appends to an empty `code`, and is false if something is out of reach or too long. */

/* The stops are by address, and may share one. Every instruction gets a MARK_ENTRANCE in `marks`
 * (struct trampoline_mark), and so does the jump back, which ends the code. */
bool trampoline_make(const struct trampoline_plan *plan, const struct window *window,
                     const struct trampoline_stop *stops, size_t stop_count, struct buffer *code,
                     UT_array *marks);

bool trampoline_make_routine(const struct trampoline_plan *plan, const struct ir *routine,
                             struct buffer *code);

/* For a thread in a routine: makes the general registers what they are once it has returned, as far
 * as trampoline_undo needs. False, with nothing changed, if memory cannot be read. */
bool trampoline_leave_routine(struct regfile *registers, memory_reader *read, void *context);

/* For a thread at this mark: makes the general registers the program's, with `pc` as the PC. A
 * system call of dwstub's that it is in will not be restarted. False as above. */
bool trampoline_undo(enum mark_state state, uint64_t pc, struct regfile *registers,
                     memory_reader *read, void *context);

/* The registers that IR_SAVE_REGISTERS saved at the place `pc`, in the architecture's baseline
 * layout, for the caller to free. *thread_pointer is 0 if it is unknown. */
struct regfile trampoline_load_registers(const struct arch *arch, const void *saved, uint64_t pc,
                                         uint64_t *thread_pointer);

/* An errand: code through which a stopped thread is made to call the kernel, and that takes it home
 * by itself if its tracer dies meanwhile. It uses no stack. At each entrance there is a system call
 * instruction. After that it closes a descriptor, sets the signal mask, puts back the registers
 * that system calls use, and jumps to the PC. */
struct errand_plan {
    uint64_t address;
    struct regfile *home; /* The registers to go on with. No system call is restarted. */
    uint64_t signal_mask;
    const char *text; /* Kept with the code. */
};

struct errand {
    uint64_t opening; /* The entrance for a call whose result is that descriptor. */
    uint64_t other;   /* For any other: the descriptor, or -1, is in `keeper`. */
    uint64_t text;
    const struct reg *keeper; /* It is put back too. */
};

bool trampoline_make_errand(const struct errand_plan *plan, struct buffer *code,
                            struct errand *errand);
