/* What a client is likely to ask next. A wrong guess costs only its bytes. */
#include <elf.h>
#include <inttypes.h>

#include "dwarf/process/image.h"
#include "stub/rsp/relayed_model.h"
#include "stub/session/process_view.h"

enum {
    THREADS_PER_SWEEP = 256, /* No more are listed at every stop, either. */
    HEADERS_SIZE = 2048,
    VDSO_MAX_SIZE = 32 * 1024,
    DYNAMIC_MAX_SIZE = 4096,
};

static void ask(struct round *round, enum lifetime lifetime, pid_t subject, const char *question)
{
    round_ask(round, lifetime, briefing_key(subject, "%s", question));
}

static bool has_few_threads(const struct client *client)
{
    return HASH_COUNT(client->control->threads) <= THREADS_PER_SWEEP;
}

/* Before it has relocated the program, gdb reads DT_DEBUG's value where the file puts it. */
static void ask_unrelocated_read(struct round *round, pid_t pid, const struct image *image)
{
    uint64_t word = image->view->arch->address_size, tag;
    for (uint64_t at = 0; image->bias && at < MIN(image->dynamic.memory_size, DYNAMIC_MAX_SIZE);
         at += 2 * word) {
        uint64_t address = image->dynamic.address + at;
        if (view_read_word(image->view, address, &tag) && tag == DT_DEBUG)
            round_ask(
                round, FOR_THIS_STOP,
                briefing_key(pid, "m%" PRIx64 ",%" PRIx64, address + word - image->bias, word));
    }
}

/* gdb reads these again whenever it looks up a symbol in the program. */
static void ask_headers(struct round *round, struct process *process, struct view *view)
{
    struct image image;
    if (!image_of_executable(view, &image))
        return;
    ask_range(round, FOR_GOOD, process, view_auxv_value(view, AT_PHDR), HEADERS_SIZE);
    ask_range(round, FOR_GOOD, process, image.dynamic.address,
              MIN(image.dynamic.memory_size, DYNAMIC_MAX_SIZE));
    ask_unrelocated_read(round, process->pid, &image);
}

static void ask_vdso(struct round *round, struct process *process, uint64_t address)
{
    const struct procfs_mapping *mapping = round_find_still_mapping(round, process, address);
    uint64_t end = mapping ? MIN(mapping->end, address + VDSO_MAX_SIZE) : address;
    AUTO_BUFFER struct buffer image = { 0 };
    for (const char *block;
         address < end && (block = round_ask_block(round, FOR_THIS_STOP, process, address));
         address += BRIEFING_BLOCK_SIZE)
        buffer_add(&image, block, BRIEFING_BLOCK_SIZE);
    ask_vdso_files(round, process, &image);
}

static void ask_program(struct round *round, struct process *process)
{
    pid_t pid = process->pid;
    ask(round, FOR_THIS_STOP, pid, "qXfer:features:read:target.xml:");
    ask(round, FOR_THIS_STOP, pid, "qXfer:auxv:read::");
    ask(round, FOR_THIS_STOP, pid, "qXfer:libraries-svr4:read::");
    round_ask(round, FOR_THIS_STOP, briefing_key(pid, "qXfer:exec-file:read:%x:", pid));
    round_ask(round, FOR_THIS_STOP, briefing_key(pid, "qAttached:%x", pid));

    AUTO_PROCESS_VIEW struct process_view live = process_view_of(process);
    ask_headers(round, process, &live.view);
    ask_vdso(round, process, view_auxv_value(&live.view, AT_SYSINFO_EHDR));
    ask_range(round, FOR_A_WHILE, process, loader_breakpoint(&live.view), 1);
    if (round->client->relayed->uses_files)
        ask_files(round, process);
}

static void ask_gdb_settings(struct round *round)
{
    static const char *const constant[] = { "vMustReplyEmpty", "vCont?", "qOffsets", "qSymbol::" };
    static const char *const on_arrival[] = { "qExecAndArgs", "qTfV", "qTfP" };
    if (!client_has(round->client, CLIENT_IS_GDB))
        return;
    for (size_t i = 0; i < COUNT_OF(constant); i++)
        ask(round, FOR_GOOD, 0, constant[i]);
    for (size_t i = 0; i < COUNT_OF(on_arrival); i++)
        ask(round, FOR_THIS_STOP, 0, on_arrival[i]);
    ask(round, FOR_GOOD, 0, "qTStatus");
}

void guess_at_start(struct round *round)
{
    ask_gdb_settings(round);
    if (client_process(round->client))
        ask_program(round, client_process(round->client));
}

static bool is_at_loader(struct relayed *relayed, struct thread *thread)
{
    if (relayed->loader_image_id != thread->process->image_id) {
        AUTO_PROCESS_VIEW struct process_view live = process_view_of(thread->process);
        relayed->loader_breakpoint = loader_breakpoint(&live.view);
        relayed->loader_image_id = thread->process->image_id;
    }
    return thread_pc(thread) == (relayed->loader_breakpoint & ~UINT64_C(1));
}

static void ask_thread_list(struct round *round)
{
    if (!client_has(round->client, CLIENT_IS_GDB) || !has_few_threads(round->client))
        return;
    bool reads_xml = client_has(round->client, CLIENT_XML_REGISTERS);
    ask(round, FOR_THIS_STOP, 0, reads_xml ? "qXfer:threads:read::" : "qfThreadInfo");
}

void guess_at_stop(struct round *round, bool is_arrival)
{
    struct client *client = round->client;
    struct relayed *relayed = client->relayed;
    relayed->stop_count++;
    relayed->sweep = (struct sweep){ 0 };
    ask_thread_list(round);
    if (is_arrival)
        ask_gdb_settings(round);
    struct thread *thread = control_find_thread(client->control, client->last_stopped_tid);
    if (!thread)
        return;
    ask_thread(round, thread, SWEEP_NONE);
    if (is_arrival || thread->last_event.kind == EVENT_EXEC) {
        ask_program(round, thread->process);
    } else if (is_at_loader(relayed, thread)) {
        ask(round, FOR_THIS_STOP, thread->process->pid, "qXfer:libraries-svr4:read::");
        if (relayed->uses_files)
            ask_files(round, thread->process);
    }
}

/* The threads that are listed next to `centre`, on both sides: clients go either way. */
static void sweep_around(struct round *round, const struct thread *centre)
{
    struct sweep *sweep = &round->client->relayed->sweep;
    sweep->depth = MAX(sweep->depth, SWEEP_TOPS);
    const struct thread *first = centre;
    for (unsigned i = 0; i < THREADS_PER_SWEEP / 2 && first != centre->process->threads; i++)
        first = first->prev;
    if (has_few_threads(round->client))
        first = centre->process->threads;
    for (unsigned i = 0; i < THREADS_PER_SWEEP && first; i++, first = first->next) {
        struct thread *thread = control_find_thread(round->client->control, first->tid);
        if (thread)
            ask_thread(round, thread, sweep->depth);
    }
}

/* What one thread's stack lacked, the others' will. */
static void deepen_sweep(struct round *round, const struct thread *thread)
{
    struct sweep *sweep = &round->client->relayed->sweep;
    if (sweep->depth == SWEEP_NONE || sweep->depth == SWEEP_WHOLE ||
        sweep->last_missed_tid == thread->tid)
        return;
    sweep->depth++;
    sweep->last_missed_tid = thread->tid;
    sweep_around(round, thread);
}

/* A question that has been asked once is often asked again. */
static void ask_again(struct round *round, enum request_scope scope, struct cursor question)
{
    pid_t subject = request_subject(scope, round->briefing.selected, round->client->file_viewpoint);
    round_ask(round, FOR_THIS_STOP, briefing_key_of(subject, question));
}

static void guess_after_read(struct round *round, struct request request, struct thread *thread)
{
    uint64_t address = cursor_hex_before(&request.args, ",");
    uint64_t size = cursor_hex(&request.args);
    if (!cursor_finish(&request.args) || size == 0)
        return;
    if (round_find_still_mapping(round, thread->process, address)) {
        ask_around_read(round, thread, address, size);
        deepen_sweep(round, thread);
    } else if (!procfs_find_mapping(&round->maps, arch_untag(thread->process->arch, address))) {
        ask_again(round, request.scope, request.whole);
    }
}

/* The thread that the request shows an interest in, beyond the one that has stopped. */
static const struct thread *other_thread(const struct client *client, struct request request)
{
    const struct thread *thread = NULL;
    if (request.kind == KIND_IS_ALIVE)
        thread = client_find_thread(client, cursor_thread_id(&request.args));
    else if (request.scope == SCOPE_THREAD ||
             (request.kind == KIND_SELECT && cursor_accept(&request.args, "g")))
        thread = client_thread(client);
    return thread && thread->tid != client->last_stopped_tid ? thread : NULL;
}

static void guess_after_document(struct round *round, struct request request, struct thread *thread)
{
    uint64_t offset, size;
    struct cursor name = request_read_document(&request, &offset, &size);
    if (!cursor_equals(&name, "qXfer:threads:read::"))
        ask_again(round, request.scope, name);
    else if (has_few_threads(round->client))
        sweep_around(round, thread);
}

static void guess_after_open(struct round *round, struct request request, struct process *process)
{
    cursor_expect(&request.args, "openas:");
    cursor_hex_before(&request.args, ",");
    AUTO_FREE char *path = cursor_hex_string(&request.args);
    round->client->relayed->uses_files = true;
    ask_missing_directory(round, path);
    ask_files(round, process);
}

void guess_after(struct round *round, struct request request)
{
    struct client *client = round->client;
    struct thread *thread = client_thread(client);
    const struct thread *other = other_thread(client, request);
    if (other && client_has(client, CLIENT_IS_GDB))
        sweep_around(round, other);
    if (!thread)
        return;
    switch (request.kind) {
    case KIND_READ_MEMORY:
        guess_after_read(round, request, thread);
        break;
    case KIND_INSERT:
        if (cursor_accept(&request.args, "0,"))
            ask_range(round, FOR_A_WHILE, thread->process, cursor_hex(&request.args), 1);
        break;
    case KIND_QUESTION:
        ask_again(round, request.scope, request.whole);
        break;
    case KIND_DOCUMENT:
        guess_after_document(round, request, thread);
        break;
    case KIND_FILE:
        guess_after_open(round, request, thread->process);
        break;
    default:
        break;
    }
}

void guess_after_told(struct client *client, struct request request)
{
    const struct process *process = client_process(client);
    if (process && request.kind == KIND_INSERT && cursor_accept(&request.args, "0,"))
        relayed_keep_block(client->relayed, process, cursor_hex(&request.args));
}
