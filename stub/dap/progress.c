#include "stub/dap/progress.h"

#include "base/alloc.h"

/* There is one worker, which does one thing at a time. */
static struct {
    struct editor *editor;
    char *activity; /* The last that was told; NULL between pieces of work. */
} shown;

/* These events do not wait for the response of the request that they are about. */
static void show(const char *activity)
{
    if (!shown.editor || strcmp(activity ?: "", shown.activity ?: "") == 0)
        return;
    json_t *body = json_pack("{s:s}", "progressId", "dwstub");
    json_set_text(body, shown.activity ? "message" : "title", activity);
    const char *name = shown.activity ? "progressUpdate" : "progressStart";
    link_post(shown.editor->link, dap_event(activity ? name : "progressEnd", body), false);
    free(shown.activity);
    shown.activity = activity ? xstrdup(activity) : NULL;
}

progress_function *progress_follow(struct editor *editor)
{
    if (!shown.editor && editor_supports(editor, "supportsProgressReporting"))
        shown.editor = editor;
    return show;
}

void progress_forget(const struct editor *editor)
{
    if (shown.editor == editor)
        shown.editor = NULL;
}
