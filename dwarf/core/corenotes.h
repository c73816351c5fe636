/* The notes of a Linux core file: its threads, its mapped files and its auxiliary vector. */
#pragma once

#include "arch/activity.h"
#include "arch/signal_cause.h"
#include "dwarf/module/module.h"

struct core_thread {
    pid_t tid;
    int signal;
    struct regfile registers;
    uint64_t thread_pointer;    /* 0 if unknown. */
    const uint8_t *signal_info; /* SIGNAL_INFO_SIZE bytes, or NULL. */

    /* Only in a saved snapshot. There, a thread with a reason to be `unavailable` has no layout. */
    pid_t inner_tid;
    const char *name, *unavailable;
    struct activity activity;
};

/* A part of the address space, which the core need not hold. */
struct core_mapping {
    struct span span;
    uint32_t flags; /* PF_R, PF_W and PF_X, and those of dwarf/core/saved.h */
};

/* Start with core_notes_for. Pointers lead into the bytes that were parsed. */
struct core_notes {
    const struct arch *arch;
    pid_t pid;
    char command[17];
    const uint8_t *auxv;
    size_t auxv_size;
    UT_array threads; /* struct core_thread; the one that dumped the core comes first */
    UT_array files;   /* struct region, without permissions */

    /* Only in a saved snapshot. */
    uint32_t saved_version;
    UT_array mappings;           /* struct core_mapping */
    const char *generated_names; /* The lines of a perf map, or NULL. */
};

/* Offsets in struct elf_prstatus and struct elf_prpsinfo, which depend on the word size alone. */
struct note_layout {
    size_t signal, tid, registers;
    size_t pid, command, process_size;
};

const struct note_layout *note_layout_of(const struct arch *arch);

struct core_notes core_notes_for(const struct arch *arch);

/* Adds what one PT_NOTE segment holds, as far as it is whole. */
void core_notes_parse(struct core_notes *notes, const void *bytes, size_t size);

void core_notes_free(struct core_notes *notes);
