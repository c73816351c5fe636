/* `dwstub profile`. profile.c runs it, profile_count.c counts the samples, profile_key.c evaluates
 * --count-by, and profile_report.c prints the result. */
#pragma once

#include "stub/cli/command.h"
#include "stub/cli/groups.h"
#include "stub/present/tally.h"
#include "stub/session/sampler.h"

struct profile_settings {
    uint64_t rate, duration_ns;
    bool running, folded;
    const char *svg_path, *count_by, *frame;
};

/* One process's stacks. The key of each is its frames as JSON. */
struct profiled {
    pid_t pid;
    struct thread_group *stacks;
    UT_hash_handle hh;
};

/* The expression of --count-by, compiled for each place as it is met. */
struct profile_key {
    const char *text, *frame;
    struct compiled_key *compiled;
    bool was_compiled;
    unsigned failures;   /* Samples in which it did not compile. */
    struct error *error; /* The first that compiling gave. */
};

struct profile {
    struct invocation *invocation;
    const struct profile_settings *settings;
    struct sampler sampler;
    struct last_sample *last_samples;
    uint64_t began_ns, ended_ns, names_read_ns;

    struct thread_group *folded; /* Of all processes together. */
    struct profiled *documents;  /* With --json. */
    size_t kept_size;
    uint64_t samples;
    struct profile_key key;
    struct tally tally;
};

/* Counts the sampler's oldest sample; false if it has none. */
bool profile_count_next(struct profile *profile);

/* It is made if need be. */
struct profiled *profile_document(struct profile *profile, pid_t pid);

/* Its value in the stack, which lasts until the program's evaluator is cleared. NULL if the stack
 * is not in the frame. */
const struct value *profile_key_evaluate(struct profile_key *key, struct program *program,
                                         struct stack *stack);

/* For a program whose modules have changed, or that is about to be closed. */
void profile_key_forget(struct profile_key *key, const struct program *program);

/* `svg_fd` is -1 without --svg. */
MUST_USE struct error *profile_report(struct profile *profile, int svg_fd);
