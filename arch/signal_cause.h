/* Why a signal came. */
#pragma once

#include "arch/arch.h"

enum {
    SIGNAL_INFO_SIZE = 128
};

/* What a siginfo_t says. */
struct signal_cause {
    int signal, code;
    const char *code_name; /* As in "SEGV_MAPERR"; NULL if it has none. */
    const char *meaning;   /* Likewise. */
    bool has_address;
    uint64_t address;
    int sender; /* 0 for none. */
};

/* `info` is in the layout of `arch`. */
struct signal_cause signal_cause_of(const struct arch *arch, const uint8_t info[SIGNAL_INFO_SIZE]);
