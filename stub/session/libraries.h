/* Keeping a traced program's probes placed while its loader works.
 *
 * A thread that has loaded a library waits for the search of it where some probe has no place yet
 * or the program was launched, and then only for local files. Otherwise it waits briefly at most. A
 * long search is done in the background, so that no other thread waits for it. */
#pragma once

#include "stub/session/probe.h"

/* Finds the modules of a program that has just been traced, and sets `is_loading`. */
MUST_USE struct error *program_load(struct program *program);

/* Notices libraries that came or went, and puts every probe into the program. From the first call
 * on, this also happens whenever the loader has been at work. */
MUST_USE struct error *program_arm(struct program *program);
