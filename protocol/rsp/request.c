#include "protocol/rsp/request.h"

/* The first that the request begins with. */
static const struct {
    const char *name;
    enum request_kind kind;
    enum request_scope scope;
} kinds[] = {
    { "m", KIND_READ_MEMORY, SCOPE_PROCESS },
    { "x", KIND_READ_MEMORY, SCOPE_PROCESS },
    { "M", KIND_WRITE_MEMORY, SCOPE_PROCESS },
    { "X", KIND_WRITE_MEMORY, SCOPE_PROCESS },
    { "g", KIND_QUESTION, SCOPE_THREAD },
    { "p", KIND_QUESTION, SCOPE_THREAD },
    { "H", KIND_SELECT, SCOPE_SESSION },
    { "T", KIND_IS_ALIVE, SCOPE_SESSION },
    { "Z", KIND_INSERT, SCOPE_PROCESS },
    { "z", KIND_REMOVE, SCOPE_PROCESS },

    { "vCont;", KIND_RESUME, SCOPE_SESSION },
    { "c", KIND_RESUME, SCOPE_SESSION },
    { "C", KIND_RESUME, SCOPE_SESSION },
    { "s", KIND_RESUME, SCOPE_SESSION },
    { "S", KIND_RESUME, SCOPE_SESSION },
    { "qRcmd,", KIND_MONITOR, SCOPE_SESSION },
    { "k", KIND_NO_REPLY, SCOPE_SESSION },
    { "R", KIND_NO_REPLY, SCOPE_SESSION },

    { "QPassSignals:", KIND_SET_SIGNALS, SCOPE_SESSION },
    { "QProgramSignals:", KIND_SET_SIGNALS, SCOPE_SESSION },
    { "QThreadEvents:", KIND_SET_SWITCH, SCOPE_SESSION },
    { "QThreadOptions", KIND_SET_OPTIONS, SCOPE_SESSION },
    { "QNonStop:", KIND_SET_MODE, SCOPE_SESSION },

    { "vFile:pwrite:", KIND_WRITE_FILE, SCOPE_SESSION },
    { "vFile:unlink:", KIND_WRITE_FILE, SCOPE_SESSION },
    { "vFile:describe:", KIND_QUESTION, SCOPE_VIEWPOINT },
    { "vFile:lstat:", KIND_QUESTION, SCOPE_VIEWPOINT },
    { "vFile:", KIND_FILE, SCOPE_SESSION },

    { "qXfer:threads:read:", KIND_DOCUMENT, SCOPE_SESSION },
    { "qXfer:siginfo:read:", KIND_DOCUMENT, SCOPE_THREAD },
    { "qXfer:features:read:", KIND_DOCUMENT, SCOPE_PROCESS },
    { "qXfer:auxv:read:", KIND_DOCUMENT, SCOPE_PROCESS },
    { "qXfer:exec-file:read:", KIND_DOCUMENT, SCOPE_PROCESS },
    { "qXfer:libraries-svr4:read:", KIND_DOCUMENT, SCOPE_PROCESS },

    { "qfThreadInfo", KIND_LIST_FIRST, SCOPE_SESSION },
    { "qsThreadInfo", KIND_LIST_NEXT, SCOPE_SESSION },
    { "qTfV", KIND_LIST_FIRST, SCOPE_SESSION },
    { "qTsV", KIND_LIST_NEXT, SCOPE_SESSION },
    { "qTfP", KIND_LIST_FIRST, SCOPE_SESSION },
    { "qTsP", KIND_LIST_NEXT, SCOPE_SESSION },

    { "vCont?", KIND_QUESTION, SCOPE_SESSION },
    { "vMustReplyEmpty", KIND_QUESTION, SCOPE_SESSION },
    { "qOffsets", KIND_QUESTION, SCOPE_SESSION },
    { "qSymbol::", KIND_QUESTION, SCOPE_SESSION },
    { "qTStatus", KIND_QUESTION, SCOPE_SESSION },
    { "qExecAndArgs", KIND_QUESTION, SCOPE_SESSION },
    { "qThreadExtraInfo,", KIND_QUESTION, SCOPE_SESSION },
    { "qGetTLSAddr:", KIND_QUESTION, SCOPE_SESSION },
    { "qAttached", KIND_QUESTION, SCOPE_PROCESS },

    { "qCRC:", KIND_LOOK, SCOPE_PROCESS },
    { "qC", KIND_QUESTION, SCOPE_THREAD },
    { "qSearch:memory:", KIND_LOOK, SCOPE_PROCESS },
    { "qMemoryRegionInfo", KIND_LOOK, SCOPE_PROCESS },
    { "qThreadStopInfo", KIND_LOOK, SCOPE_SESSION },
    { "qRegisterInfo", KIND_LOOK, SCOPE_SESSION },
    { "jThreadsInfo", KIND_LOOK, SCOPE_SESSION },
};

static bool opens_to_write(struct cursor request)
{
    if (!cursor_accept(&request, "vFile:open:"))
        return false;
    cursor_field(&request, ',');
    return cursor_hex(&request) != 0;
}

struct request request_classify(const char *payload, size_t size)
{
    struct cursor whole = cursor_over(payload, size);
    if (opens_to_write(whole))
        return (struct request){ KIND_WRITE_FILE, SCOPE_SESSION, whole, whole };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct cursor args = whole;
        if (cursor_accept(&args, kinds[i].name))
            return (struct request){ kinds[i].kind, kinds[i].scope, whole, args };
    }
    return (struct request){ KIND_UNKNOWN, SCOPE_SESSION, whole, whole };
}

pid_t request_subject(enum request_scope scope, struct thread_id selected, pid_t viewpoint)
{
    const pid_t subjects[] = {
        [SCOPE_PROCESS] = selected.pid,
        [SCOPE_THREAD] = selected.tid,
        [SCOPE_VIEWPOINT] = viewpoint,
    };
    return subjects[scope];
}

struct cursor request_read_document(struct request *request, uint64_t *offset, uint64_t *size)
{
    cursor_field(&request->args, ':');
    struct cursor name = { request->whole.next, request->args.next, false };
    *offset = cursor_hex_before(&request->args, ",");
    *size = cursor_hex(&request->args);
    return name;
}
