#include "stub/cli/profile.h"

#include "base/clock.h"
#include "base/log.h"
#include "dwarf/expr/expr.h"
#include "stub/cli/watching.h"

enum {
    DEFAULT_RATE = 99, /* Out of step with whatever a program does a hundred times a second. */
    MAX_RATE = 10000,
    MAX_FIRST_FAILURES = 200, /* Then --count-by is taken to be mistyped. */
};

static struct error *check_settings(struct invocation *invocation)
{
    const struct profile_settings *settings = invocation->settings;
    if (settings->rate > MAX_RATE)
        return error_new(ERROR_USAGE, "--rate can be at most %d", MAX_RATE);
    if (settings->frame && !settings->count_by)
        return error_new(ERROR_USAGE, "--frame goes only with --count-by");
    if (settings->folded && (invocation->output.json || settings->svg_path))
        return error_new(ERROR_USAGE, "give --folded or %s, not both",
                         settings->svg_path ? "--svg" : "--json");
    if (invocation->output.json && !strcmp(settings->svg_path ?: "", "-"))
        return error_new(ERROR_USAGE, "--json and --svg cannot both write to stdout");
    return settings->count_by ? expr_check_syntax(settings->count_by, &invocation->error_detail)
                              : NULL;
}

static struct error *open_svg(const char *path, int *fd)
{
    *fd = path ? STDOUT_FILENO : -1;
    return path && strcmp(path, "-") != 0 ? output_file_open(path, fd) : NULL;
}

static bool is_time_left(const struct profile *profile)
{
    uint64_t duration = profile->settings->duration_ns;
    return !duration || clock_ns(CLOCK_MONOTONIC) - profile->began_ns < duration;
}

static void sample(struct profile *profile)
{
    struct vigil *vigil = &profile->sampler.vigil;
    struct worker *worker = vigil->session->bridge->worker;
    struct loop_timer end = { 0 };
    profile->began_ns = clock_ns(CLOCK_MONOTONIC);
    if (profile->settings->duration_ns)
        loop_start_timer(worker->loop, &end, profile->settings->duration_ns);
    while (watching_goes_on(vigil) && is_time_left(profile) &&
           (profile->key.was_compiled || profile->key.failures < MAX_FIRST_FAILURES)) {
        if (!profile_count_next(profile))
            worker_turn(worker);
    }
    loop_stop_timer(worker->loop, &end);
    profile->ended_ns = clock_ns(CLOCK_MONOTONIC);
}

/* A request to end has cancelled the worker's work, but the last samples are still wanted. */
static void count_the_rest(struct profile *profile)
{
    struct worker *worker = profile->sampler.vigil.session->bridge->worker;
    struct slow_work work = { .local_only = profile->sampler.vigil.session->bridge->is_closed };
    error_free(slow_work_end());
    slow_work_begin(&work);
    while (profile_count_next(profile))
        continue;
    error_free(slow_work_end());
    slow_work_begin(&worker->work);
}

static struct error *sum_up(struct profile *profile, int svg_fd)
{
    struct profile_key *key = &profile->key;
    if (key->error && !key->was_compiled) {
        expr_add_error_place(&profile->invocation->error_detail, key->text, key->error);
        return error_wrap(TAKE(key->error), "--count-by");
    }
    if (key->frame && !key->was_compiled)
        log_warning("no sample was in a function '%s'", key->frame);
    if (profile->sampler.skipped_ticks)
        log_warning(
            "%lu ticks were skipped while earlier samples waited to be unwound; lower --rate",
            profile->sampler.skipped_ticks);
    profile_document(profile, profile->sampler.vigil.first_pid);
    return profile_report(profile, svg_fd);
}

static void free_document(struct profiled *process)
{
    groups_free(&process->stacks);
    free(process);
}

static void profile_free(struct profile *profile)
{
    groups_free(&profile->folded);
    HASH_FREE_ALL(profile->documents, free_document);
    tally_free(&profile->tally);
    error_free(profile->key.error);
}

static struct error *run(struct invocation *invocation)
{
    struct profile_settings *settings = invocation->settings;
    settings->rate = settings->rate ?: DEFAULT_RATE;
    int svg_fd;
    TRY(check_settings(invocation));
    TRY(invocation_open_session(invocation));
    TRY(open_svg(settings->svg_path, &svg_fd));
    CLEANUP(profile_free)
    struct profile profile = {
        invocation,
        settings,
        .key = { settings->count_by, .frame = settings->frame },
    };
    sampler_init(&profile.sampler, invocation->session,
                 (struct sampler_options){ settings->rate, settings->running,
                                           invocation->processes.children,
                                           settings->count_by != NULL });
    struct error *error = watching_begin(invocation, &profile.sampler.vigil, "Profiling");
    if (!error)
        sample(&profile);
    vigil_end(&profile.sampler.vigil);
    count_the_rest(&profile);
    return watching_finish(invocation, &profile.sampler.vigil, error ?: sum_up(&profile, svg_fd));
}

#define FIELD(name) .offset = offsetof(struct profile_settings, name)

static const struct option_row options[] = {
    { "rate", "HZ", "Take this many samples a second of each thread. The default is 99.",
      option_set_count, FIELD(rate) },
    { "duration", "TIME", "Stop after this long, such as 30s or 2m.", option_set_seconds,
      FIELD(duration_ns) },
    { "running", NULL, "Leave out threads that are asleep.", option_set_true, FIELD(running) },
    { "count-by", "EXPR", "Split the samples by the value of this.", option_set_text,
      FIELD(count_by) },
    { "frame", "FUNCTION", "Evaluate that in this function's innermost frame.", option_set_text,
      FIELD(frame) },
    { "folded", NULL, "Print each distinct stack on one line, for flame-graph tools.",
      option_set_true, FIELD(folded) },
    { "svg", "FILE", "Also draw a flame graph in this file.", option_set_text, FIELD(svg_path) },
    { 0 },
};

static const struct command_example examples[] = {
    { "profile -p 812 --duration 10s", "See where the threads spend their time, awake or not." },
    { "profile --name nginx --running --duration 30s --svg nginx.svg",
      "Draw what uses the processors, in all the workers." },
    { "profile -p 812 --count-by 'request->path' --frame serve", "See which paths take the time." },
    { 0 },
};

const struct command profile_command = {
    .name = "profile",
    .summary = "Sample stacks, to see where the time goes.",
    .usage = "(PROCESSES | -- PROG [ARGS...]) [--rate HZ] [--duration TIME] [--running] "
             "[--count-by EXPR [--frame FUNCTION]] [--folded | --svg FILE]",
    .description =
        "A thread that runs is stopped alone while its stack is copied, and one that "
        "sleeps is left asleep.\n"
        "Ctrl-C ends the sampling, and the process runs on. With PROG, the exit status is PROG's.",
    .options = options,
    .examples = examples,
    .flags = COMMAND_INSPECTS | COMMAND_SHOWS_VALUES | COMMAND_WATCHES | COMMAND_ENDS_ITSELF,
    .max_operands = ANY_NUMBER,
    .program_operand = 1,
    .settings_size = sizeof(struct profile_settings),
    .run = run,
};
