/* What must be undone in the targets if dwstub dies, in memory that the guard shares and that a
 * signal handler can read. An entry is written before the change that it describes. */
#pragma once

#include <signal.h>

#include "arch/arch.h"

enum {
    JOURNAL_MAX_PROCESSES = 4096,
    JOURNAL_MAX_TRAPS = 1 << 20,
    JOURNAL_MAX_DEBTS = 4096,
    GENERAL_MAX_SIZE = 512, /* Of any architecture's general register set. */
};

/* In each kind of entry the first field is 0 while the entry is free. */
struct journal_process {
    uint64_t space;
    pid_t pid;
    uint32_t general_size, pc_offset; /* Of the general register set. */
    uint8_t pc_size, trap_advance;
};

/* It stays after the trap is lifted, since a thread may have hit it unseen. */
struct journal_trap {
    uint64_t space;
    uint64_t address;
    bool armed;
    struct trap trap;
    uint8_t original[TRAP_MAX_SIZE];
};

/* Something taken from a thread for the length of a step: a signal, or else its signal mask. */
struct debt {
    uint64_t tid;
    siginfo_t signal;
    uint64_t mask;
};

/* A thread that is running an injected system call, with the registers that are its own. */
struct borrowed_thread {
    pid_t tid;
    uint8_t general[GENERAL_MAX_SIZE];
    siginfo_t stop; /* Its signal may yet be passed on. */
    uint64_t result;
};

struct journal_pool {
    size_t used;       /* No entry from here on has ever been used. */
    size_t first_free; /* None before this one is free. */
};

struct journal {
    pid_t tracer;      /* The thread of dwstub that calls ptrace. */
    siginfo_t receipt; /* The stop that has been collected but whose PC is not rewound yet. */
    struct borrowed_thread borrowed;
    uint64_t rewound_pc; /* What that PC is being set to, or 0. */
    struct journal_pool process_pool, trap_pool, debt_pool;
    struct journal_process processes[JOURNAL_MAX_PROCESSES];
    struct debt debts[JOURNAL_MAX_DEBTS];
    struct journal_trap traps[JOURNAL_MAX_TRAPS];
};

/* The one journal, made on first use. Only pages that are used take memory. */
struct journal *journal_get(void);

/* Each copies the entry in, and gives NULL when the journal is full. */
struct journal_process *journal_add_process(struct journal_process entry);
struct journal_trap *journal_add_trap(struct journal_trap entry);
struct debt *journal_add_debt(struct debt entry);

/* Each accepts NULL. */
void journal_drop_process(struct journal_process *entry);
void journal_drop_trap(struct journal_trap *entry);
void journal_drop_debt(struct debt *entry);
