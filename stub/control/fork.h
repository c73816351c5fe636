/* Ridding a fork of its parent's traps.
 *
 * The memory of a child that is not dumpable is closed to dwstub, so the child has to help: it is
 * made to be dumpable for a moment. Where a seccomp filter might punish that, the child stays
 * traced instead, and is made to act only if it runs into a trap. */
#pragma once

#include "stub/control/space.h"

/* Whether cleaning the child `pid` will need it to be at its first stop. */
bool fork_needs_stop(const struct thread *parent, pid_t pid);

/* `child` has a space of its own, copied from `from` since its count of lifts was `lifts`. */
void fork_clean(const struct space *from, uint64_t lifts, struct thread *child);

/* For a thread that has run into a trap in a SPACE_SEALED: has it drop the pages with traps, which
 * then come from their files again. */
void fork_drop_trapped_pages(struct thread *thread);
