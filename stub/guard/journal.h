/* What must be undone in the targets if dwstub dies, in memory that the guard shares and that a
 * signal handler can read. An entry is written before the change that it describes, and a change
 * that cannot have an entry is not made. */
#pragma once

#include <signal.h>

#include "arch/syscalls.h"

enum {
    JOURNAL_MAX_PROCESSES = 4096, /* Those that a client knows of. */
    JOURNAL_MAX_TRAPS = 1 << 20,
    JOURNAL_MAX_WITHHELD = 1 << 16,
    JOURNAL_MAX_TRANSFERS = 1 << 16,
    JOURNAL_MAX_LOANS = 256,

    /* All of them: children are also traced, unseen, until their traps are lifted or they exec. */
    JOURNAL_PROCESS_CAPACITY = 1 << 16,

    GENERAL_MAX_SIZE = 512,         /* Of any architecture's general register set. */
    REGISTERS_MAX_SIZE = 32 * 1024, /* Of all of a thread's register sets. */
};

/* Where a thread's general register set has what a repair needs. */
struct general_shape {
    const struct arch *arch; /* NULL until a thread has stopped. */
    uint32_t size, pc_offset, sp_offset, result_offset;
};

/* In each kind of entry the first field is 0 while the entry is free. */
struct journal_process {
    uint64_t space; /* The id of its address space. */
    pid_t pid;
    int memory_fd; /* The tracer's; -1 if the memory is closed to dwstub. */
    struct general_shape general;
    bool has_armed_threads; /* Some have been stepped, or have had debug registers set. */
    bool is_clean;          /* The rescue has lifted its traps. */
};

/* It stays after the trap is lifted, since a thread may have hit it unseen. */
struct journal_trap {
    uint64_t space;
    uint64_t address;
    bool armed;
    struct trap trap;
    uint8_t original[TRAP_MAX_SIZE];
};

/* No handler may run during a step of dwstub's, so signals are masked and one that has come already
 * is held back. An entry has that signal or, if its number is 0, the thread's own mask. */
struct journal_withheld {
    uint64_t tid;
    siginfo_t signal;
    uint64_t mask;
    bool is_for_call; /* The mask was changed for a function call, and is due once that is over. */
};

/* A thread that is doing the rest of a system call which a stop cut short, with other arguments. */
struct journal_transfer {
    uint64_t tid;
    struct syscall call; /* As the program made it. */
    int64_t done;        /* By the earlier parts. */
    int64_t total;       /* With this part, or -1 while that is not known. */
};

/* A client's write that is short enough to be gdb's copy of an instruction; else `size` is 0. gdb
 * steps such a copy in a scratch area near the entry point, called the pad. */
struct small_write {
    uint64_t address;
    size_t size;
    uint8_t replaced[DETOUR_MAX_SIZE], written[DETOUR_MAX_SIZE];
};

enum loan_use {
    LOAN_IDLE,      /* The thread is stopped, and can have its own registers back at once. */
    LOAN_DISPLACED, /* It is stepping a copy of its instruction. */
    LOAN_CALL,      /* It is running a function. */
};

/* A thread that a client or dwstub has borrowed, with the registers that it is to get back. */
struct journal_loan {
    uint64_t tid;
    uint64_t serial; /* Of a thread's loans, the latest ends first. */
    enum loan_use use;
    struct general_shape general;

    /* LOAN_CALL */
    uint64_t return_address; /* It stays set afterwards. */
    bool is_running_free;    /* The rescue has done all else, and only waits for the return. */

    /* LOAN_DISPLACED */
    struct small_write pad;
    bool can_only_be_redone;            /* The copy's effect differs from the original's. */
    uint8_t prepared[GENERAL_MAX_SIZE]; /* The general set as the client left it for the step. */

    size_t set_count;
    struct regset sets[REGSET_MAX_COUNT];
    uint8_t own[REGISTERS_MAX_SIZE]; /* Those sets, end to end; the general one first. */
};

struct journal_pool {
    size_t used;       /* No entry from here on has ever been used. */
    size_t first_free; /* None before this one is free. */
};

struct journal {
    pid_t tracer;        /* The thread of dwstub that calls ptrace. */
    siginfo_t receipt;   /* The stop that run control is dealing with, if si_pid is not 0. */
    uint64_t rewound_pc; /* The trap to which that thread's PC is being rewound, or 0. */
    struct journal_pool process_pool, trap_pool, withheld_pool, transfer_pool, loan_pool;
    struct journal_process processes[JOURNAL_PROCESS_CAPACITY];
    struct journal_withheld withhelds[JOURNAL_MAX_WITHHELD];
    struct journal_transfer transfers[JOURNAL_MAX_TRANSFERS];
    struct journal_loan loans[JOURNAL_MAX_LOANS];
    struct journal_trap traps[JOURNAL_MAX_TRAPS];
};

/* The one journal, made on first use. Only pages that are used take memory. */
struct journal *journal_get(void);

/* JOURNAL_MAX_PROCESSES, or fewer if descriptors would run out: each process takes one, and a
 * rescue needs some more. */
size_t journal_max_processes(void);

/* Loops over the entries of one kind, the free ones too. */
#define JOURNAL_EACH(entry, pool, entries)                                      \
    for (__typeof__(&journal_get()->entries[0]) entry = journal_get()->entries; \
         entry < journal_get()->entries + journal_get()->pool.used; entry++)

/* Each copies the entry in, and gives NULL when the journal is full. */
struct journal_process *journal_add_process(const struct journal_process *entry);
struct journal_trap *journal_add_trap(const struct journal_trap *entry);
struct journal_withheld *journal_add_withheld(const struct journal_withheld *entry);
struct journal_transfer *journal_add_transfer(const struct journal_transfer *entry);
struct journal_loan *journal_add_loan(const struct journal_loan *entry);

/* Each accepts NULL. */
void journal_drop_process(struct journal_process *entry);
void journal_drop_trap(struct journal_trap *entry);
void journal_drop_withheld(struct journal_withheld *entry);
void journal_drop_transfer(struct journal_transfer *entry);
void journal_drop_loan(struct journal_loan *entry);
