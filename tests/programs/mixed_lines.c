/* Line 12 runs ten times. Optimised, its instructions are mixed with those of the line before. */
#include <stdarg.h>
#include <stdio.h>

char text[256], *start = text;
size_t used, room = sizeof text;

__attribute__((noipa)) static void append(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int added = vsnprintf(start + used, room - used, format, arguments);
    va_end(arguments);
    used += added;
}

int main(void)
{
    for (int i = 0; i < 10; i++)
        append("%d", i);
}
