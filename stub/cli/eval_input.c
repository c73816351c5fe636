#include <errno.h>
#include <poll.h>

#include "stub/cli/eval.h"
#include "stub/cli/open.h"
#include "stub/session/session.h"

enum {
    READ_SIZE = 4096,
    POLL_MS = 20,
};

struct input {
    struct buffer unread;
    bool has_ended;
};

static struct error *check_hold(const struct invocation *invocation)
{
    const struct program *program = invocation->program;
    if (!program_hold_is_over(program))
        return NULL;
    return error_new(
        ERROR_LIMIT,
        "process %d has been let go, at the limit of %g s on a hold; raise it with --max-hold",
        program->pid, (double)program->max_hold_ns / (double)NS_PER_S);
}

/* Of a line that is too long for an expression, enough is kept to have it refused. */
static struct error *await_line(const struct invocation *invocation, struct input *input)
{
    struct buffer *unread = &input->unread;
    bool is_held = ((const struct eval_settings *)invocation->settings)->hold;
    while (!input->has_ended && !memchr(buffer_text(unread), '\n', unread->size)) {
        TRY(check_hold(invocation));
        if (poll(&(struct pollfd){ STDIN_FILENO, .events = POLLIN }, 1, is_held ? POLL_MS : -1) <=
            0)
            continue;
        char bytes[READ_SIZE];
        ssize_t size = read(STDIN_FILENO, bytes, sizeof bytes);
        if (size < 0 && errno != EINTR && errno != EAGAIN)
            return error_system(errno, "cannot read stdin");
        buffer_truncate(unread, MIN(unread->size, (size_t)2 * EXPR_MAX_LENGTH));
        buffer_add(unread, bytes, (size_t)MAX(size, 0));
        input->has_ended = size == 0;
    }
    return NULL;
}

/* A file from an editor may have a byte order mark, and carriage returns. */
static void take_line(struct buffer *unread, struct buffer *line)
{
    static const char mark[] = "\xef\xbb\xbf";
    const char *end = memchr(unread->data, '\n', unread->size);
    size_t size = end ? (size_t)(end - unread->data) : unread->size;
    buffer_add(line, unread->data, size - (size && unread->data[size - 1] == '\r'));
    buffer_consume(unread, size + (end != NULL));
    if (!strncmp(buffer_text(line), mark, strlen(mark)))
        buffer_consume(line, strlen(mark));
}

static struct error *answer_line(struct invocation *invocation, const char *line)
{
    const struct eval_settings *settings = invocation->settings;
    AUTO_ARRAY UT_array texts = ARRAY_OF(const char *);
    utarray_push_back(&texts, (const void *)&line);
    CLEANUP(answer_free)
    struct answer answer = (settings->hold ? eval_show : eval_at_one_moment)(invocation, &texts);
    TRY(check_hold(invocation)); /* Else it may be of a later moment. */
    if (answer.has_values)
        buffer_add(&invocation->output.text, answer.text.data, answer.text.size);
    else
        eval_show_failure(invocation, line, answer.error, &invocation->output.text);
    output_module_warnings(&invocation->output, invocation->program->modules);
    return output_flush(&invocation->output);
}

static struct error *answer_lines(struct invocation *invocation, struct input *input)
{
    for (;;) {
        TRY(await_line(invocation, input));
        if (!input->unread.size)
            return NULL;
        AUTO_BUFFER struct buffer line = { 0 };
        take_line(&input->unread, &line);
        TRY(answer_line(invocation, buffer_text(&line)));
    }
}

struct error *eval_input(struct invocation *invocation)
{
    const struct eval_settings *settings = invocation->settings;
    struct program *program = invocation->program;
    if (invocation_is_plural(invocation))
        return error_new(ERROR_USAGE, "'-' takes one process, but %u were chosen",
                         utarray_len(&invocation->chosen));
    program->max_hold_ns = settings->max_hold_ns;
    TRY(program_look(program, settings->tid, HOLD_NONE));
    struct snapshot_thread *thread;
    TRY(invocation_find_thread(invocation, settings->tid, &thread));
    if (settings->hold && !program->core) {
        eval_warm_up(invocation);
        TRY(program_look(program, settings->tid, HOLD_ALL));
    }
    struct input input = { 0 };
    struct error *error = answer_lines(invocation, &input);
    buffer_free(&input.unread);
    return error;
}
