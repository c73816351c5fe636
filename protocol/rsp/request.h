/* What a request does, as far as a relay must know. Both ends of its link go by this. */
#pragma once

#include "protocol/rsp/thread_id.h"

enum request_kind {
    /* These may change any answer. */
    KIND_UNKNOWN,
    KIND_RESUME,   /* The reply may take any time, and output may come first. */
    KIND_MONITOR,  /* Likewise. */
    KIND_NO_REPLY, /* To gdb, at least. */
    KIND_WRITE_MEMORY,
    KIND_WRITE_FILE,
    KIND_SELECT,
    KIND_INSERT,
    KIND_REMOVE,
    KIND_SET_SIGNALS,
    KIND_SET_SWITCH,
    KIND_SET_OPTIONS,
    KIND_SET_MODE,

    /* These only look. */
    KIND_LOOK, /* It is never answered ahead. */
    KIND_READ_MEMORY,
    KIND_IS_ALIVE,
    KIND_QUESTION,
    KIND_DOCUMENT,   /* "qXfer:OBJECT:read:" */
    KIND_LIST_FIRST, /* The name of the request for the rest has 's' in place of the first 'f'. */
    KIND_LIST_NEXT,
    KIND_FILE,

    KIND_COUNT
};

/* What an answer depends on, beside the request. */
enum request_scope {
    SCOPE_SESSION,
    SCOPE_PROCESS,
    SCOPE_THREAD,
    SCOPE_VIEWPOINT, /* The process of vFile:setfs. */
};

struct request {
    enum request_kind kind;
    enum request_scope scope;
    struct cursor whole;
    struct cursor args; /* What follows the name by which its kind is known. */
};

struct request request_classify(const char *payload, size_t size);

static inline bool request_only_looks(enum request_kind kind)
{
    return kind >= KIND_LOOK;
}

/* The id that the answers of this scope are kept under. */
pid_t request_subject(enum request_scope scope, struct thread_id selected, pid_t viewpoint);

/* Reads the rest of a KIND_DOCUMENT, and returns the request up to its offset: its name. */
struct cursor request_read_document(struct request *request, uint64_t *offset, uint64_t *size);
