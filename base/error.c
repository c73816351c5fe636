#include "base/error.h"

#include <inttypes.h>
#include <stdarg.h>

#include "base/alloc.h"

static char *make_message(const char *reason, const char *format, va_list arguments)
{
    AUTO_FREE char *text = xvasprintf(format, arguments);
    return reason ? xasprintf("%s: %s", text, reason) : TAKE(text);
}

struct error *error_new(enum error_kind kind, const char *format, ...)
{
    struct error *error = NEW(struct error);
    va_list arguments;
    va_start(arguments, format);
    *error = (struct error){ kind, .message = make_message(NULL, format, arguments) };
    va_end(arguments);
    return error;
}

struct error *error_system(int errnum, const char *format, ...)
{
    struct error *error = NEW(struct error);
    va_list arguments;
    va_start(arguments, format);
    *error = (struct error){ ERROR_SYSTEM, make_message(strerror(errnum), format, arguments),
                             .errnum = errnum };
    va_end(arguments);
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
    AUTO_FREE char *reason = cause->message;
    cause->message = make_message(reason, format, arguments);
    va_end(arguments);
    return cause;
}

struct error *error_copy(const struct error *error)
{
    struct error *copy = error ? xmemdup(error, sizeof *error, sizeof *error) : NULL;
    if (copy)
        copy->message = xstrdup(error->message);
    return copy;
}

void error_free(struct error *error)
{
    if (error)
        free(error->message);
    free(error);
}

bool error_discard(struct error *error)
{
    bool failed = error != NULL;
    error_free(error);
    return failed;
}
