/* The frames of one thread's stack, innermost first, unwound as they are asked for. */
#pragma once

#include "dwarf/module.h"
#include "dwarf/view.h"

enum frame_kind {
    FRAME_NORMAL,
    FRAME_INLINE,
    FRAME_TAIL_CALL,
    FRAME_SIGNAL,
};

/* Owns its frames. */
struct stack {
    struct view *view;
    struct modules *modules;
    struct view_thread thread;
};

/* Its identity is its CFA, function and inline depth. */
struct frame {
    struct stack *stack;
    enum frame_kind kind;
    uint64_t pc;        /* In an outer frame, the return address. */
    uint64_t lookup_pc; /* Inside the instruction that is running: the call, in an outer frame. */
    bool has_cfa;
    uint64_t cfa;
    unsigned inline_depth; /* 0 for the function that has the machine frame. */

    struct module *module; /* NULL where no file is mapped. */
    /* From this frame's innermost lexical block out to its own subprogram or inlined subroutine,
     * which is last. Empty without debug information. */
    const Dwarf_Die *scopes;
    size_t scope_count;
};

/* The next frame out, of any kind; NULL where the stack ends. */
struct frame *frame_outer(struct frame *frame);

/* The frame that an inline frame runs in; any other frame itself. */
struct frame *frame_host(struct frame *frame);

enum register_state {
    REGISTER_KNOWN,
    REGISTER_NOT_SAVED,   /* A callee may have destroyed it. */
    REGISTER_UNREADABLE,  /* It was saved at `address`, which cannot be read. */
    REGISTER_UNAVAILABLE, /* The processor or the core file does not have it. */
};

/* Where a frame's register is now, which is where to write to change it. */
enum register_home {
    HOME_NONE,     /* It was computed. */
    HOME_REGISTER, /* In the thread's DWARF register `number`. */
    HOME_MEMORY,   /* At `address`. */
};

struct frame_register {
    enum register_state state;
    enum register_home home;
    unsigned number;
    uint64_t address;
    size_t size;
    uint8_t bytes[REG_MAX_SIZE];
};

/* A DWARF register as `frame` would see it. */
void frame_read_register(struct frame *frame, unsigned dwarf, struct frame_register *result);
