/* What lldb needs to run an expression in the program: registers put aside, and memory. */
#include <inttypes.h>

#include "base/alloc.h"
#include "stub/rsp/packet.h"

/* lldb never says that it is done with a set, so the oldest makes way. Calls nest far less. */
enum {
    SAVED_SETS_MAX = 64
};

struct saved_registers {
    uint64_t last_id;
    struct saved_set {
        uint64_t id;
        const struct reg_layout *layout;
        struct buffer values;
    } sets[SAVED_SETS_MAX];
};

static struct error *save_registers(struct session *session, struct cursor *args UNUSED)
{
    struct thread *thread = session_thread(session);
    struct regfile *registers = thread_registers(thread);
    if (!registers)
        return error_new(ERROR_INVALID, "thread %d is not stopped", thread->tid);
    AUTO_BUFFER struct buffer values = { 0 };
    ARRAY_EACH(const struct reg, reg, &registers->layout->regs) {
        if (!regfile_read(registers, reg, buffer_extend(&values, reg->size)))
            return error_new(ERROR_NOT_FOUND, "register %s is not available", reg->name);
    }

    if (!session->saved_registers)
        session->saved_registers = NEW(struct saved_registers);
    uint64_t id = ++session->saved_registers->last_id;
    struct saved_set *set = &session->saved_registers->sets[id % SAVED_SETS_MAX];
    struct buffer replaced = set->values;
    *set = (struct saved_set){ id, registers->layout, values };
    values = replaced;
    buffer_printf(&session->reply, "%" PRIu64, id);
    return NULL;
}

static struct error *restore_registers(struct session *session, struct cursor *args)
{
    uint64_t id = cursor_decimal(args);
    TRY(cursor_check_end(args));
    struct thread *thread = session_thread(session);
    const struct saved_set *set =
        session->saved_registers ? &session->saved_registers->sets[id % SAVED_SETS_MAX] : NULL;
    if (!set || set->id != id || set->layout != thread->process->layout)
        return error_new(ERROR_NOT_FOUND, "there are no saved registers with id %" PRIu64, id);
    TRY(thread_write_registers(thread, 0, utarray_len(&set->layout->regs), set->values.data));
    return session_ok(session);
}

static void end_session(struct session *session)
{
    for (size_t i = 0; session->saved_registers && i < SAVED_SETS_MAX; i++)
        buffer_free(&session->saved_registers->sets[i].values);
    free(TAKE(session->saved_registers));
}

static const struct packet packets[] = {
    { "QSaveRegisterState", THREAD_SUFFIX | NO_ARGUMENTS | NEEDS_THREAD, .handle = save_registers },
    { "QRestoreRegisterState:", THREAD_SUFFIX | NEEDS_THREAD | LIVE_ONLY,
      .handle = restore_registers },
    { 0 },
};

const struct packet_family lldb_call_packets = { packets, .end_session = end_session };
