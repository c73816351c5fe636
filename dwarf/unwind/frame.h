/* The frames of one thread's stack, innermost first, unwound as they are asked for. */
#pragma once

#include "dwarf/machine/register.h"
#include "dwarf/module/module.h"
#include "dwarf/source/folded.h"
#include "dwarf/view.h"

enum frame_kind {
    FRAME_NORMAL,
    FRAME_INLINE,
    FRAME_TAIL_CALL,
    FRAME_SIGNAL,
};

/* How a frame was found from the one inside it. */
enum unwound_by {
    UNWOUND_BY_REGISTERS,
    UNWOUND_BY_EH_FRAME,
    UNWOUND_BY_DEBUG_FRAME,
    UNWOUND_BY_EXIDX,
    UNWOUND_BY_FRAME_POINTER,
    UNWOUND_BY_SIGNAL_CONTEXT,
    UNWOUND_BY_CALL_SITE,
    UNWOUND_BY_LEAF,
    UNWOUND_BY_EPILOGUE,
    UNWOUND_BY_FRAME_SIZE,
    UNWOUND_BY_STACK_SEARCH,
    UNWOUND_BY_CALLER_SEARCH,
};

enum end_reason {
    END_OUTERMOST,
    END_MAX_FRAMES,
    END_NO_UNWIND_INFO,
    END_BAD_UNWIND_INFO,
    END_UNREADABLE_MEMORY,
    END_UNMAPPED_PC,
    END_REPEATED_FRAME,
    END_LEFT_ASLEEP,
};

struct stack_end {
    enum end_reason reason;
    bool has_address;
    uint64_t address;
    const char *detail; /* A constant, or NULL. */
};

enum {
    STACK_MAX_FRAMES = 1000000
};

/* Owns its frames. */
struct stack {
    struct view *view;
    struct modules *modules;
    struct view_thread thread;
    struct stack_end end; /* Set once a frame has been asked for that is not there. */

    UT_array frames; /* struct frame *, those unwound so far */
    struct unwinder *unwinder;
    unsigned trial_steps, trial_depth; /* Kept by trial.c. */

    struct entry_answer *entry_answers;              /* Kept by dwarf/value/entry.c, */
    void (*free_entry_answers)(struct stack *stack); /* which sets this to free them. */
};

/* A register that a sleeping thread withholds, and that has been worked out. */
struct recovered_register {
    uint16_t dwarf;
    uint64_t value; /* 0 for none. */
};

/* Its identity is its CFA, function and inline depth. */
struct frame {
    struct stack *stack;
    size_t level; /* 0 for the innermost. */
    enum frame_kind kind;
    enum unwound_by unwound_by;
    bool interrupted;   /* It stopped at `pc`, as the innermost frame or for a signal: no call. */
    bool live;          /* Finding it took memory that may have changed. */
    uint64_t pc;        /* In an outer frame, the return address. */
    uint64_t lookup_pc; /* Inside the instruction that is running: the call, in an outer frame. */
    bool is_thumb;      /* A call or a signal handler will return to `pc` in Thumb state. */
    /* Several statements may begin at one address, which gcc numbers as views. Whoever stops for a
     * statement sets this to its view plus one; 0 means after them all. */
    unsigned statement;
    bool has_cfa;
    uint64_t cfa;
    unsigned inline_depth; /* 0 for the function that has the machine frame. */

    struct module *module; /* NULL where no file is mapped. */
    /* From this frame's innermost lexical block out to its own subprogram or inlined subroutine,
     * which is last. Empty without debug information. */
    const Dwarf_Die *scopes;
    size_t scope_count;
    const char *function; /* NULL if unknown. */
    struct source_position position;
    struct twins also; /* Other functions with this very code, any of which it may be instead. */
    const struct twin *proved; /* Which of several such the caller has called, or NULL. */

    const struct register_slots *registers; /* NULL where they are the thread's own. */
    uint64_t stack_floor;                   /* Its stack pointer, or a bound below it. */
    struct recovered_register recovered_base, recovered_link;
};

/* Unwinds nothing yet. The view, the modules and the thread's registers must outlive the stack. A
 * thread without registers has no frames. */
struct stack *stack_new(struct view *view, struct modules *modules, struct view_thread thread);

/* Accepts NULL. */
void stack_free(struct stack *stack);

static inline void cleanup_stack(struct stack **stack)
{
    stack_free(*stack);
}

#define AUTO_STACK CLEANUP(cleanup_stack)

/* The frame at `level`; NULL where the stack ends before it. */
struct frame *stack_frame(struct stack *stack, size_t level);

/* As the JSON output spells them. */
const char *frame_kind_name(enum frame_kind kind);
const char *unwound_by_name(enum unwound_by method);
const char *end_reason_name(enum end_reason reason);

/* The next frame out, of any kind; NULL where the stack ends. */
struct frame *frame_outer(struct frame *frame);

/* The frame that an inline frame runs in; any other frame itself. */
struct frame *frame_host(struct frame *frame);

/* A DWARF register as `frame` would see it. */
void frame_read_register(struct frame *frame, unsigned dwarf, struct frame_register *result);

/* The same for a register that the compiler says outlives this frame's call, although the ABI
 * would let the callee destroy it (gcc's -fipa-ra). */
void frame_read_preserved_register(struct frame *frame, unsigned dwarf,
                                   struct frame_register *result);

/* A register of the address size as a number; false unless it is known. */
bool frame_get_register(struct frame *frame, unsigned dwarf, uint64_t *value);
