/* Answers to what a client has not asked yet, from the handlers that would serve it. */
#include <fcntl.h>
#include <unistd.h>

#include "base/alloc.h"
#include "stub/linux/ptrace.h"
#include "stub/rsp/files.h"
#include "stub/rsp/packet.h"
#include "stub/rsp/relayed_model.h"

enum {
    ANSWER_MAX_SIZE = 1 << 20,
    TRAPS_TO_SPARE = JOURNAL_MAX_TRAPS / 2,
};

/* Memory. */

/* clone(CLONE_VM) makes such a process, which may be anywhere in the family tree by now. */
static bool shares_memory_with_untraced(const struct process *process)
{
    pid_t tid = process_live_tid(process);
    AUTO_ARRAY UT_array pids = procfs_list(0, NULL);
    ARRAY_EACH(int, pid, &pids) {
        if (*pid != process->pid && threads_share_memory(tid, *pid, false) &&
            !control_find_thread(process->control, *pid))
            return true;
    }
    return false;
}

void round_unload_maps(struct round *round)
{
    if (!round->mapped_pid)
        return;
    procfs_free_maps(&round->maps);
    if (round->pagemap >= 0)
        close(round->pagemap);
}

static void load_maps(struct round *round, const struct process *process)
{
    if (round->mapped_pid == process->pid)
        return;
    round_unload_maps(round);
    error_discard(procfs_read_maps(process_live_tid(process), &round->maps));
    round->pagemap = procfs_open(process_live_tid(process), "pagemap", O_RDONLY);
    round->mapped_pid = process->pid;
    round->still = still_memory_of(&round->maps);
    round->still.has_other_writers |= shares_memory_with_untraced(process);
}

const struct procfs_mapping *round_find_still_mapping(struct round *round, struct process *process,
                                                      uint64_t address)
{
    load_maps(round, process);
    return still_memory_find(round->still, address);
}

/* Aligned traps of the only kind that there is cannot overlap. */
static uint8_t sure_trap_kind(const struct process *process, const struct procfs_mapping *mapping)
{
    bool is_sure = process->arch->trap_count == 1 &&
                   (mapping->executable || !process->control->read_only) &&
                   utarray_len(&process->space->sites) < TRAPS_TO_SPARE;
    return (uint8_t)(is_sure ? process->arch->traps[0].kind : 0);
}

/* A guess must not show in the target. What the client has read itself is resident by now. */
static bool may_read_unasked(const struct round *round, const struct procfs_mapping *mapping,
                             uint64_t address)
{
    return mapping->inode || strcmp(mapping->path, "[vdso]") == 0 ||
           (address >= round->frames_start && address < round->frames_end) ||
           page_is_resident(round->pagemap, address);
}

static bool answer_block(struct round *round, struct process *process, uint64_t address,
                         struct buffer *answer)
{
    const struct procfs_mapping *mapping =
        process ? round_find_still_mapping(round, process, address) : NULL;
    if (!mapping || !may_read_unasked(round, mapping, address))
        return false;
    struct block *block = (struct block *)buffer_extend(answer, sizeof *block);
    block->trap_kind = sure_trap_kind(process, mapping);
    block->watches_reads = process_watches_reads(process, address, sizeof block->bytes);
    return process_read_memory(process, address, block->bytes, sizeof block->bytes) ==
           sizeof block->bytes;
}

/* Packets. They are put to a twin of the client, so that it keeps its place in lists. */

static struct client twin_of(const struct client *client)
{
    struct client twin = *client;
    twin.reply = twin.scratch = twin.document = twin.trace_listing = (struct buffer){ 0 };
    twin.document_source = NULL;
    twin.open_files = ARRAY_OF(struct open_file);
    twin.unlisted = ARRAY_OF(struct thread_id);
    return twin;
}

static void twin_free(struct client *twin)
{
    files_close_all(twin);
    array_free(&twin->unlisted);
    buffer_free(&twin->reply);
    buffer_free(&twin->scratch);
    buffer_free(&twin->document);
    buffer_free(&twin->trace_listing);
}

static bool select_subject(struct client *twin, enum request_scope scope, pid_t subject)
{
    const struct thread *thread = control_find_thread(twin->control, subject);
    switch (scope) {
    case SCOPE_PROCESS:
        twin->selected = (struct thread_id){ subject, THREAD_ID_ANY };
        return control_find_process(twin->control, subject);
    case SCOPE_THREAD:
        twin->selected = (struct thread_id){ thread ? thread->process->pid : 0, subject };
        return thread;
    case SCOPE_VIEWPOINT:
        twin->file_viewpoint = subject;
        return true;
    default:
        return true;
    }
}

/* Appends the reply; false if that is an error. */
static bool put(struct client *twin, const char *request, struct buffer *answer)
{
    buffer_truncate(&twin->reply, 0);
    AUTO_ERROR struct error *error = packet_dispatch(twin, request, strlen(request));
    if (error)
        client_set_error_reply(twin, error);
    buffer_add(answer, twin->reply.data, twin->reply.size);
    return !error;
}

static bool answer_document(struct client *twin, const char *name, struct buffer *answer)
{
    AUTO_FREE char *request = xasprintf("%s0,%x", name, RSP_PACKET_MAX_SIZE);
    return put(twin, request, answer) && buffer_text(answer)[0] == 'l';
}

/* Each reply, up to the "l", on a line. */
static bool answer_list(struct client *twin, const char *first, struct buffer *answer)
{
    AUTO_FREE char *next = xstrdup(first);
    *strchr(next, 'f') = 's';
    for (const char *request = first; answer->size <= ANSWER_MAX_SIZE; request = next) {
        if (!put(twin, request, answer) || twin->reply.size == 0)
            return false;
        if (strcmp(twin->reply.data, "l") == 0)
            return true;
        buffer_add_char(answer, '\n');
    }
    return false;
}

static bool answer_packet(const struct client *client, pid_t subject, const char *text,
                          struct buffer *answer)
{
    CLEANUP(twin_free) struct client twin = twin_of(client);
    struct request request = request_classify(text, strlen(text));
    if (!select_subject(&twin, request.scope, subject))
        return false;
    switch (request.kind) {
    case KIND_DOCUMENT:
        return answer_document(&twin, text, answer);
    case KIND_LIST_FIRST:
        return answer_list(&twin, text, answer);
    case KIND_READ_MEMORY: /* What can be read is sent in blocks, if at all. */
        return !put(&twin, text, answer);
    case KIND_QUESTION:
        put(&twin, text, answer);
        return true;
    default:
        return false;
    }
}

bool round_work_out(struct round *round, const char *key, struct buffer *answer)
{
    const struct control *control = round->client->control;
    struct cursor question = cursor_over(key, strlen(key));
    pid_t subject = (pid_t)cursor_hex_before(&question, " ");
    if (cursor_accept(&question, QUESTION_BLOCK))
        return answer_block(round, control_find_process(control, subject), cursor_hex(&question),
                            answer);
    if (!cursor_equals(&question, QUESTION_OWNER))
        return answer_packet(round->client, subject, question.next, answer) &&
               answer->size <= ANSWER_MAX_SIZE;
    const struct thread *thread = control_find_thread(control, subject);
    if (thread)
        buffer_printf(answer, "%x", thread->process->pid);
    return thread;
}
