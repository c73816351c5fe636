/* These take the place of libiberty's, which size the result by their own reading of the format.
 * That knows no %zu, and so takes the wrong argument for a later %s. */
#include "base/alloc.h"

#include <stdio.h>

char *xvasprintf(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        xmalloc_failed(strlen(format));
    return text;
}

char *xasprintf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    return text;
}
