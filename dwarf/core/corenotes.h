/* The notes of a Linux core file: its threads, its mapped files and its auxiliary vector. */
#pragma once

#include "dwarf/module/module.h"

struct core_thread {
    pid_t tid;
    int signal;
    struct regfile registers;
    uint64_t thread_pointer; /* 0 if unknown. */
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
};

struct core_notes core_notes_for(const struct arch *arch);

/* Adds what one PT_NOTE segment holds, as far as it is whole. */
void core_notes_parse(struct core_notes *notes, const void *bytes, size_t size);

void core_notes_free(struct core_notes *notes);
