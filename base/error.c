#include "base/error.h"

#include <inttypes.h>
#include <stdarg.h>

#include "base/alloc.h"

static struct error *make_error(enum error_kind kind, const char *reason, const char *format,
                                va_list arguments)
{
    struct error *error = NEW(struct error);
    AUTO_FREE char *text = xvasprintf(format, arguments);
    error->kind = kind;
    error->message = reason ? xasprintf("%s: %s", text, reason) : TAKE(text);
    return error;
}

struct error *error_new(enum error_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct error *error = make_error(kind, NULL, format, arguments);
    va_end(arguments);
    return error;
}

struct error *error_system(int errnum, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct error *error = make_error(ERROR_SYSTEM, strerror(errnum), format, arguments);
    va_end(arguments);
    error->errnum = errnum;
    return error;
}

struct error *error_fault(uint64_t address)
{
    struct error *error = error_new(ERROR_FAULT, "cannot access memory at 0x%" PRIx64, address);
    error->address = address;
    return error;
}

struct error *error_wrap(struct error *cause, const char *format, ...)
{
    if (!cause)
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    struct error *error = make_error(cause->kind, cause->message, format, arguments);
    va_end(arguments);
    error->errnum = cause->errnum;
    error->address = cause->address;
    error->cause = cause;
    return error;
}

void error_free(struct error *error)
{
    while (error) {
        struct error *cause = error->cause;
        free(error->message);
        free(error);
        error = cause;
    }
}

bool error_discard(struct error *error)
{
    bool failed = error != NULL;
    error_free(error);
    return failed;
}
