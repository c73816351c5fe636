/* A register as one frame sees it. */
#pragma once

#include "arch/arch.h"

enum register_state {
    REGISTER_KNOWN,
    REGISTER_NOT_SAVED,   /* A callee may have destroyed it. */
    REGISTER_UNREADABLE,  /* It was saved at `address`, which cannot be read. */
    REGISTER_UNAVAILABLE, /* The processor or the core file does not have it. */
    REGISTER_WITHHELD,    /* The thread was left asleep, and no frame has saved it. */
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
