/* Detours let a thread pass a trap that stays in place, so that no other thread has to stop.
 *
 * A detour is a copy of the instruction, then a jump back. It lies in the unused bytes between the
 * end of a code segment and the end of its last page, so nothing is mapped in the target, and a
 * thread that is inside one gets out by itself even if dwstub dies. None is reused while its space
 * lasts. Whenever a thread stops inside one, its PC is moved out: no signal handler and no client
 * ever sees that address. */
#pragma once

#include "stub/control/space.h"

struct detour {
    uint64_t address;
    uint64_t origin; /* Of the instruction. */
    uint8_t instruction[INSTRUCTION_MAX_SIZE];
    struct detour_code code;
    uint8_t replaced[DETOUR_MAX_SIZE];
    struct detour *next;
};

/* Sees to it that site->detour matches `code`, the site's instruction; false if there can be none.
 * `tid` is a live thread of the space. */
bool detour_prepare(struct site *site, const struct arch *arch, const struct code *code, pid_t tid);

/* Restores the bytes under the space's detours, in its own memory or a fork's. */
void detours_erase(const struct space *space, struct memory *memory);

void detours_free(struct space *space);
