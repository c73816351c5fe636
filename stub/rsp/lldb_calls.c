/* What lldb needs to run an expression in the program: registers put aside, and memory. */
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/log.h"
#include "stub/linux/seccomp.h"
#include "stub/rsp/packet.h"

enum {
    /* lldb never says that it is done with a set, so the oldest makes way. Calls nest far less. */
    SAVED_SETS_MAX = 64,
    ALLOCATIONS_MAX = 4096,
};

struct saved_set {
    uint64_t id;
    const struct reg_layout *layout;
    struct buffer values;
};

struct allocation {
    uint64_t image_id, address, size;
};

struct lldb_calls {
    uint64_t last_id;
    struct saved_set sets[SAVED_SETS_MAX];
    UT_array allocations;      /* struct allocation */
    struct allocation in_hand; /* The one being made. */
    bool has_warned;           /* That lldb may not map memory. */
};

static struct lldb_calls *calls_of(struct client *client)
{
    if (!client->lldb_calls) {
        client->lldb_calls = NEW(struct lldb_calls);
        client->lldb_calls->allocations = ARRAY_OF(struct allocation);
    }
    return client->lldb_calls;
}

static struct error *save_registers(struct client *client, struct cursor *args UNUSED)
{
    struct thread *thread = client_thread(client);
    struct regfile *registers = thread_registers(thread);
    if (!registers)
        return error_new(ERROR_INVALID, "thread %d is not stopped", thread->tid);
    AUTO_BUFFER struct buffer values = { 0 };
    ARRAY_EACH(const struct reg, reg, &registers->layout->regs) {
        if (!regfile_read(registers, reg, buffer_extend(&values, reg->size)))
            return error_new(ERROR_NOT_FOUND, "register %s is not available", reg->name);
    }

    uint64_t id = ++calls_of(client)->last_id;
    struct saved_set *set = &calls_of(client)->sets[id % SAVED_SETS_MAX];
    struct buffer replaced = set->values;
    *set = (struct saved_set){ id, registers->layout, values };
    values = replaced;
    process_expect_call(thread->process);
    buffer_printf(&client->reply, "%" PRIu64, id);
    return NULL;
}

static struct error *restore_registers(struct client *client, struct cursor *args)
{
    uint64_t id = cursor_decimal(args);
    TRY(cursor_check_end(args));
    struct thread *thread = client_thread(client);
    const struct saved_set *set = &calls_of(client)->sets[id % SAVED_SETS_MAX];
    if (set->id != id || set->layout != thread->process->layout)
        return error_new(ERROR_NOT_FOUND, "there are no saved registers with id %" PRIu64, id);
    TRY(thread_write_registers(thread, 0, utarray_len(&set->layout->regs), set->values.data));
    return client_ok(client);
}

static void on_allocated(struct operation *operation, struct process *process, struct error *error)
{
    struct client *client = client_of(operation);
    struct lldb_calls *calls = client->lldb_calls;
    if (process) {
        calls->in_hand.address = injection_result();
        utarray_push_back(&calls->allocations, &calls->in_hand);
        buffer_printf(&client->reply, "%" PRIx64, injection_result());
    }
    client_finish(client, error);
}

/* lldb does not show the text, and blames a full address space. */
static struct error *refuse_mmap(struct lldb_calls *calls)
{
    struct error *error = error_new(
        ERROR_DENIED,
        "the process's seccomp filter may punish the mmap that lldb's expressions need%s; "
        "use 'frame variable' or 'target variable'",
        seccomp_can_read() ? "" : ", and only root can read it");
    if (!calls->has_warned)
        log_warning("%s", error->message);
    calls->has_warned = true;
    return error;
}

static struct error *allocate(struct client *client, struct cursor *args)
{
    uint64_t size = cursor_hex_before(args, ",");
    int protection = cursor_accept(args, "r") ? PROT_READ : 0;
    protection |= cursor_accept(args, "w") ? PROT_WRITE : 0;
    protection |= cursor_accept(args, "x") ? PROT_EXEC : 0;
    TRY(cursor_check_end(args));
    struct lldb_calls *calls = calls_of(client);
    if (utarray_len(&calls->allocations) == ALLOCATIONS_MAX)
        return error_new(ERROR_LIMIT, "there are %d allocations already", ALLOCATIONS_MAX);

    struct process *process = client_process(client);
    calls->in_hand = (struct allocation){ process->image_id, .size = size };
    struct error *error =
        process_map_memory(process, size, protection, client_await(client, on_allocated));
    if (!error || error->kind != ERROR_UNSUPPORTED)
        return error;
    /* After the empty reply, lldb calls the program's own mmap. */
    error_free(error);
    const struct intended_call own = { SYS_mmap,
                                       { [2] = (uint64_t)protection, MAP_PRIVATE | MAP_ANONYMOUS },
                                       .known = 1 << 2 | 1 << 3 };
    if (!seccomp_allows_in(client_thread(client)->tid, process->arch, own))
        return refuse_mmap(calls);
    client->request = REQUEST_HANDLING;
    return NULL;
}

static struct error *release(struct client *client, struct cursor *args)
{
    uint64_t address = cursor_hex(args);
    TRY(cursor_check_end(args));
    struct process *process = client_process(client);
    UT_array *allocations = &calls_of(client)->allocations;
    for (unsigned i = 0; i < utarray_len(allocations); i++) {
        const struct allocation *allocation = ARRAY_AT(struct allocation, allocations, i);
        if (allocation->image_id != process->image_id || allocation->address != address)
            continue;
        TRY(process_unmap_memory(process, address, allocation->size,
                                 client_await(client, client_reply_when_done)));
        utarray_erase(allocations, i, 1);
        return NULL;
    }
    return error_new(ERROR_NOT_FOUND, "this client has allocated nothing at 0x%" PRIx64, address);
}

/* Memory stays mapped: the program may have been given pointers into it. */
static void drop_client(struct client *client)
{
    AUTO_FREE struct lldb_calls *calls = TAKE(client->lldb_calls);
    if (!calls)
        return;
    for (size_t i = 0; i < SAVED_SETS_MAX; i++)
        buffer_free(&calls->sets[i].values);
    array_free(&calls->allocations);
}

static const struct packet packets[] = {
    { "QSaveRegisterState", THREAD_SUFFIX | NO_ARGUMENTS | NEEDS_THREAD, .handle = save_registers },
    { "QRestoreRegisterState:", THREAD_SUFFIX | NEEDS_THREAD | LIVE_ONLY,
      .handle = restore_registers },
    { "_M", JOINED_ARGUMENTS | NEEDS_PROCESS, .handle = allocate },
    { "_m", JOINED_ARGUMENTS | NEEDS_PROCESS, .handle = release },
    { 0 },
};

const struct packet_family lldb_call_packets = { packets, .drop_client = drop_client };
