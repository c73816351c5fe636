#include "stub/cli/progress.h"

#include <sys/ioctl.h>

#include "base/alloc.h"
#include "base/text.h"
#include "stub/io/outlet.h"

enum {
    DEFAULT_COLUMNS = 80
};

bool progress_is_wanted(void)
{
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

void progress_show(const char *activity)
{
    AUTO_BUFFER struct buffer line = { 0 };
    if (activity) {
        buffer_add_text(&line, "dwstub: ");
        text_add_printable(&line, activity, strlen(activity));
    }
    /* A line that wraps could not be erased. */
    struct winsize window = { 0 };
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    int width = (window.ws_col ? window.ws_col : DEFAULT_COLUMNS) - 1;
    AUTO_FREE char *text = xasprintf("\r%.*s\033[K", width, buffer_text(&line));
    outlet_write(STDERR_FILENO, text, strlen(text));
}
