/* Standing questions, with the answers that the relay has. The handlers that serve the client make
 * each answer, and only those that change are sent again. */
#include <fcntl.h>
#include <unistd.h>

#include "base/alloc.h"
#include "stub/linux/ptrace.h"
#include "stub/rsp/files.h"
#include "stub/rsp/packet.h"
#include "stub/rsp/relayed_model.h"

enum {
    STANDING_MAX_SIZE = 8 << 20,
    ANSWER_MAX_SIZE = 1 << 20,
    STANDING_OVERHEAD = 256, /* So that the limit bounds their number too. */
    TRAPS_TO_SPARE = JOURNAL_MAX_TRAPS / 2,
};

struct standing {
    char *key;
    struct buffer answer;
    uint64_t round;   /* The last in which it was answered. */
    uint64_t expires; /* At this count of stops. */
    UT_hash_handle hh;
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

static void unload_maps(struct round *round)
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
    unload_maps(round);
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

static bool work_out(struct round *round, const char *key, struct buffer *answer)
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

/* The table. */

static struct standing *find(const struct relayed *relayed, const char *key)
{
    struct standing *standing;
    HASH_FIND(hh, relayed->standing, key, (unsigned)strlen(key), standing);
    return standing;
}

static size_t weight(const struct standing *standing)
{
    return STANDING_OVERHEAD + strlen(standing->key) + standing->answer.size;
}

static void free_standing(struct standing *standing)
{
    buffer_free(&standing->answer);
    free(standing->key);
    free(standing);
}

static void withdraw(struct round *round, struct standing *standing)
{
    struct relayed *relayed = round->client->relayed;
    briefing_add(&round->briefing, standing->key, NULL);
    relayed->standing_size -= weight(standing);
    HASH_DEL(relayed->standing, standing);
    free_standing(standing);
}

/* Takes over the answer. */
static void set_answer(struct round *round, struct standing *standing, struct buffer *answer)
{
    round->client->relayed->standing_size += answer->size - standing->answer.size;
    buffer_free(&standing->answer);
    standing->answer = *answer;
    *answer = (struct buffer){ 0 };
    briefing_add(&round->briefing, standing->key, &standing->answer);
}

/* False if it had to be withdrawn. */
static bool check(struct round *round, struct standing *standing)
{
    const struct relayed *relayed = round->client->relayed;
    if (standing->round == relayed->round_count)
        return true;
    standing->round = relayed->round_count;
    AUTO_BUFFER struct buffer answer = { 0 };
    if (relayed->standing_size > (size_t)2 * STANDING_MAX_SIZE ||
        !work_out(round, standing->key, &answer)) {
        withdraw(round, standing);
        return false;
    }
    if (answer.size != standing->answer.size ||
        memcmp(buffer_text(&answer), buffer_text(&standing->answer), answer.size) != 0)
        set_answer(round, standing, &answer);
    return true;
}

static struct standing *add(struct round *round, const char *key)
{
    struct relayed *relayed = round->client->relayed;
    AUTO_BUFFER struct buffer answer = { 0 };
    if (relayed->standing_size > STANDING_MAX_SIZE || !work_out(round, key, &answer))
        return NULL;
    struct standing *standing = NEW(struct standing);
    *standing = (struct standing){ .key = xstrdup(key), .round = relayed->round_count };
    HASH_ADD_KEYPTR(hh, relayed->standing, standing->key, (unsigned)strlen(key), standing);
    relayed->standing_size += weight(standing);
    set_answer(round, standing, &answer);
    return standing;
}

const struct buffer *round_ask(struct round *round, enum lifetime lifetime, char *key)
{
    const struct relayed *relayed = round->client->relayed;
    AUTO_FREE char *owned = key;
    struct standing *standing = find(relayed, owned);
    if (!standing)
        standing = add(round, owned);
    else if (!check(round, standing))
        standing = NULL;
    if (!standing)
        return NULL;
    standing->expires = MAX(standing->expires, relayed->stop_count + lifetime);
    return &standing->answer;
}

const char *round_ask_block(struct round *round, enum lifetime lifetime, struct process *process,
                            uint64_t address)
{
    const struct buffer *answer =
        round_ask(round, lifetime, briefing_block_key(process->pid, address));
    return answer ? ((const struct block *)answer->data)->bytes : NULL;
}

void relayed_keep_block(struct relayed *relayed, const struct process *process, uint64_t address)
{
    AUTO_FREE char *key = briefing_block_key(process->pid, address);
    struct standing *standing = find(relayed, key);
    if (standing)
        standing->expires = MAX(standing->expires, relayed->stop_count + FOR_A_WHILE);
}

struct round round_begin(struct client *client, enum briefing_kind kind)
{
    struct relayed *relayed = client->relayed;
    const struct process *process = client_process(client);
    const struct thread *thread = client_thread(client);
    struct round round = {
        .client = client,
        .briefing = { kind,
                      relayed->request_count,
                      { process ? process->pid : 0, thread ? thread->tid : 0 },
                      { 0 } },
    };
    relayed->round_count++;

    /* The oldest come first. */
    while (kind != BRIEFING_VOID && relayed->standing &&
           relayed->standing_size > (size_t)STANDING_MAX_SIZE / 4 * 3)
        withdraw(&round, relayed->standing);
    return round;
}

void round_finish(struct round *round)
{
    struct relayed *relayed = round->client->relayed;
    struct standing *standing, *next;
    round->frames_end = 0; /* The other answers may be about other processes. */
    if (round->briefing.kind == BRIEFING_COMPLETE) {
        HASH_ITER(hh, relayed->standing, standing, next) {
            if (standing->expires <= relayed->stop_count)
                withdraw(round, standing);
            else
                check(round, standing);
        }
    }
    AUTO_BUFFER struct buffer payload = { 0 };
    briefing_encode(&round->briefing, &payload);
    client_notify(round->client, payload.data, payload.size);
    buffer_free(&round->briefing.records);
    unload_maps(round);
}

void relayed_free_answers(struct relayed *relayed)
{
    HASH_FREE_ALL(relayed->standing, free_standing);
}
