#include "base/alloc.h"
#include "base/clock.h"
#include "dwarf/module/generated.h"
#include "stub/cli/open.h"
#include "stub/cli/profile.h"
#include "stub/present/json.h"
#include "stub/session/session.h"

#define NAMES_PERIOD_NS (200 * NS_PER_MS)

enum {
    MAX_FRAMES = 1024,
    MAX_KEPT_SIZE = 256 << 20, /* Further stacks are counted together. */
};

/* Where a sample is counted. Each may be NULL. */
struct counters {
    struct thread_group *folded, *json;
    struct tally_row *row;
    bool can_change; /* The key is not in the thread's own stack or registers. */
};

/* Of a thread that is asleep. */
struct last_sample {
    pid_t tid;
    struct counters counters;
    struct sample *sample; /* Kept only if the key can change. */
    UT_hash_handle hh;
};

static struct thread_group *group_for(struct profile *profile, struct thread_group **groups,
                                      const struct buffer *key, const char *other)
{
    struct thread_group *group;
    HASH_FIND_STR(*groups, key->data, group);
    if (group)
        return group;
    profile->kept_size += key->size + sizeof *group;
    return groups_find(groups, profile->kept_size > MAX_KEPT_SIZE ? other : key->data);
}

/* With --count-by, the value is the root, which splits a flame graph by it. */
static struct thread_group *folded_group(struct profile *profile, struct stack *stack, size_t depth,
                                         bool is_cut, const struct tally_row *row)
{
    AUTO_BUFFER struct buffer key = { 0 };
    for (const char *at = row ? row->text : ""; *at; at++)
        buffer_add_char(&key, *at == ';' ? ':' : *at);
    buffer_add_text(&key, row ? ";" : profile->key.text ? "[elsewhere];" : "");
    buffer_add_text(&key, !depth ? "[not stopped]" : is_cut ? "[truncated];" : "");
    for (size_t level = depth; level-- > 0;) {
        backtrace_add_folded_name(&key, stack_frame(stack, level));
        buffer_add_text(&key, level ? ";" : "");
    }
    return group_for(profile, &profile->folded, &key, "[other stacks]");
}

struct profiled *profile_document(struct profile *profile, pid_t pid)
{
    struct profiled *process;
    HASH_FIND_INT(profile->documents, &pid, process);
    if (!process) {
        process = NEW(struct profiled);
        process->pid = pid;
        HASH_ADD_INT(profile->documents, pid, process);
    }
    return process;
}

static struct thread_group *json_group(struct profile *profile, pid_t pid, struct stack *stack,
                                       size_t depth, bool is_cut)
{
    AUTO_BUFFER struct buffer key = { 0 };
    json_write_open(&key, "frames", '[');
    for (size_t level = 0; level < depth; level++) {
        json_write_open(&key, NULL, '{');
        backtrace_write_frame(&key, stack_frame(stack, level));
        buffer_add_char(&key, '}');
    }
    buffer_add_char(&key, ']');
    json_write_flag(&key, "truncated", is_cut);
    return group_for(profile, &profile_document(profile, pid)->stacks, &key,
                     "\"frames\":[],\"truncated\":true");
}

/* A key in memory that was read after its thread had run on could be that of a later request. The
 * text of a string is read only as its row is found. */
static void find_row(struct profile *profile, struct program *program, const struct sample *sample,
                     struct stack *stack, struct counters *counters)
{
    struct evaluator *evaluator = &program->evaluator;
    snapshot_forget_pages(&program->snapshot);
    uint64_t live_reads = program->view->live_reads;
    const struct value *key = profile_key_evaluate(&profile->key, program, stack);
    counters->row = key ? tally_row(&profile->tally, &key, 1) : NULL;
    counters->can_change = key && program->view->live_reads != live_reads;
    bool is_late = !sample->is_asleep && clock_ns(CLOCK_MONOTONIC) >= sample->held_until_ns;
    if (counters->can_change && is_late) {
        key = value_unknown(evaluator, key->type, VALUE_ERROR,
                            "the thread ran on before it was read");
        counters->row = tally_row(&profile->tally, &key, 1);
    }
    evaluator_clear(evaluator);
}

static struct counters find_counters(struct profile *profile, struct program *program,
                                     struct sample *sample)
{
    struct counters counters = { 0 };
    struct stack *stack = sample_open_stack(program, sample);
    if (profile->key.text)
        find_row(profile, program, sample, stack, &counters);
    sampler_release(&profile->sampler, sample);
    bool is_cut, is_json = profile->invocation->output.json;
    size_t depth = sample_depth(program, stack, MAX_FRAMES, &is_cut);
    if (!is_json || profile->settings->svg_path)
        counters.folded = folded_group(profile, stack, depth, is_cut, counters.row);
    if (is_json)
        counters.json = json_group(profile, program->pid, stack, depth, is_cut);
    sample_close_stack(program, sample, stack);
    return slow_work_cancelled() ? (struct counters){ 0 } : counters;
}

static void add_weight(struct profile *profile, struct counters counters, uint64_t weight)
{
    if (counters.folded)
        counters.folded->count += weight;
    if (counters.json)
        counters.json->count += weight;
    if (counters.row)
        counters.row->count += weight;
    profile->samples += counters.folded || counters.json ? weight : 0;
}

static struct last_sample *last_sample_of(const struct profile *profile, pid_t tid)
{
    struct last_sample *last;
    HASH_FIND_INT(profile->last_samples, &tid, last);
    return last;
}

static void forget_last(struct profile *profile, pid_t tid)
{
    AUTO_FREE struct last_sample *last = last_sample_of(profile, tid);
    if (!last)
        return;
    HASH_DEL(profile->last_samples, last);
    sample_free(last->sample);
}

/* May take over *sample. */
static void count_thread(struct profile *profile, struct program *program, struct sample **sample)
{
    struct counters counters = find_counters(profile, program, *sample);
    add_weight(profile, counters, (*sample)->weight);
    forget_last(profile, (*sample)->tid);
    if (!(*sample)->is_asleep)
        return;
    struct last_sample *last = NEW(struct last_sample);
    *last = (struct last_sample){ (*sample)->tid, .counters = counters };
    (*sample)->held_until_ns = 0;
    last->sample = counters.can_change ? TAKE(*sample) : NULL;
    HASH_ADD_INT(profile->last_samples, tid, last);
}

static void count_repeat(struct profile *profile, struct program *program,
                         const struct sample *repeat)
{
    struct last_sample *last = last_sample_of(profile, repeat->tid);
    if (last && last->sample && !memory_reader_is_over(program->snapshot.memory)) {
        struct counters now = find_counters(profile, program, last->sample);
        last->counters = slow_work_cancelled() ? last->counters : now;
    }
    if (last)
        add_weight(profile, last->counters, repeat->weight);
}

/* May take over *sample. */
static void count(struct profile *profile, struct sample **sample)
{
    enum sample_kind kind = (*sample)->kind;
    struct program *program = sample_program(profile->sampler.vigil.session, *sample);
    if (!program)
        return;
    if (kind == SAMPLE_OF_THREAD)
        count_thread(profile, program, sample);
    else if (kind == SAMPLE_REPEATED)
        count_repeat(profile, program, *sample);
    else if (kind == SAMPLE_THREAD_ENDED)
        forget_last(profile, (*sample)->tid);
    else
        profile_key_forget(&profile->key, program);
    output_module_warnings(&profile->invocation->output, program->modules);
    if (kind == SAMPLE_PROGRAM_ENDED)
        session_close_program(program);
}

static void expect_new_code(struct profile *profile)
{
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    if (now - profile->names_read_ns < NAMES_PERIOD_NS)
        return;
    profile->names_read_ns = now;
    for (struct program *program = profile->sampler.vigil.session->programs; program;
         program = program->next) {
        snapshot_forget_pages(&program->snapshot);
        generated_code_outdate(program->modules);
    }
}

bool profile_count_next(struct profile *profile)
{
    struct sample *sample = sampler_take(&profile->sampler);
    if (!sample)
        return false;
    expect_new_code(profile);
    count(profile, &sample);
    sample_free(sample);
    return true;
}
