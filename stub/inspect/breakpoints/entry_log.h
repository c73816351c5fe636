/* The registers with which functions were entered: what DW_OP_entry_value asks for, and what no
 * call site tells of an indirect call or of one from another module. */
#pragma once

#include "dwarf/unwind/callsite.h"
#include "stub/inspect/breakpoints/placement.h"

enum {
    ENTRY_LOG_MAX_RECORDS = 65536, /* Then the oldest is forgotten. */
};

struct entry_log {
    struct entry_records records; /* Point a view's `entry_records` here. */
    struct entry_record *table;
};

void entry_log_init(struct entry_log *log);

/* Forgets everything. A record is right only while every later entry to its function is recorded
 * too, so this must follow whenever a recording stops. */
void entry_log_clear(struct entry_log *log);

/* Adds copies of the records in `from`, for a snapshot that another thread will read. */
void entry_log_copy(struct entry_log *log, const struct entry_log *from);

/* Records the calls of some functions in one process. */
struct entry_recorder {
    struct entry_log log;
    struct placement placement; /* A site at each function's entry. */
};

/* Also makes the placer's target answer from the log. End it by placer_remove of its placement. */
void entry_recorder_start(struct entry_recorder *recorder, struct placer *placer);

/* Records entries to the machine function that holds `site`, from the next placer_update on.
 * ERROR_UNSUPPORTED where an entry could not be told from a turn of a loop. */
MUST_USE struct error *entry_recorder_watch(struct entry_recorder *recorder,
                                            const struct where_place *site);

/* Records the entry at which a thread is stopped, for a hit that may come before the recorder's. */
void entry_recorder_note(struct entry_recorder *recorder, struct stack *stack);
