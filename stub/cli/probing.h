/* One run of `dwstub probe`, for the three files that share it. */
#pragma once

#include "stub/cli/probe.h"
#include "stub/io/outlet.h"
#include "stub/session/session.h"

struct loss {
    pid_t pid;
    uint64_t hits;
};

struct probing {
    struct invocation *invocation;
    struct probe_settings *settings;
    struct session *session;
    pid_t launched; /* 0 where processes were attached to. */
    struct loop_timer duration, batch;
    struct outlet_watch reader;

    bool is_armed; /* The probes have been checked and placed once. */
    bool should_end;
    bool is_full;           /* No more hits are reported. */
    atomic_bool has_exited; /* The launched process has. */
    bool has_let_go;
    uint64_t reported;
    UT_array losses; /* struct loss */
    struct error *failure;
};

static inline struct at_option *at_of(struct probe *probe)
{
    return CONTAINER_OF(probe, struct at_option, probe);
}

static inline bool probing_is_terminated(const struct probing *probing)
{
    return probing->session->bridge->is_closed;
}

/* Takes over `error`, which may be NULL. What fails once dwstub has been asked to end was only cut
 * short. */
static inline void probing_fail(struct probing *probing, struct error *error)
{
    probing->should_end |= error != NULL;
    if (probing->failure || probing_is_terminated(probing))
        error_free(error);
    else
        probing->failure = error;
}

/* probe_arm.c */

/* Loads a program that has just been traced, and puts the probes in if the others have them. */
MUST_USE struct error *probing_prepare(struct probing *probing, struct program *program);

/* Checks and places the probes for the first time, once no program is loading. */
void probing_arm_if_ready(struct probing *probing);

/* For struct session_ops. */
void probing_note_loaded(struct program *program);

/* probe_hits.c */

/* For struct probe_ops. */
bool probing_report_hit(struct probe *probe, const struct probe_hit *hit);
void probing_report_missed(struct probe *probe, const char *what);
void probing_report_removal(struct probe *probe, pid_t tid, double share);

/* Those that wait to be written together. */
void probing_write_reports(struct probing *probing);

/* Writes the counts, and what was lost, skipped or never placed. */
void probing_sum_up(struct probing *probing);
