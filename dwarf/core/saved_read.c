#include "dwarf/core/saved.h"

/* NULL for one that is empty or has no end. */
static const char *read_optional_text(struct reader *note)
{
    const char *text = read_text(note);
    return text && *text ? text : NULL;
}

static void add_mappings(struct core_notes *notes, struct reader note)
{
    while (reader_left(&note)) {
        struct core_mapping mapping;
        mapping.span.start = read_unsigned(&note, 8);
        mapping.span.end = read_unsigned(&note, 8);
        mapping.flags = (uint32_t)read_unsigned(&note, 4);
        if (!note.failed && mapping.span.start < mapping.span.end)
            utarray_push_back(&notes->mappings, &mapping);
    }
}

static void read_activity(struct reader *note, struct activity *activity)
{
    uint8_t state = read_byte(note);
    activity->state = state < ACTIVITY_STATE_COUNT ? state : ACTIVITY_UNKNOWN;
    activity->is_in_call = read_byte(note);
    activity->call.number = read_unsigned(note, 8);
    for (size_t i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
        activity->call.arguments[i] = read_unsigned(note, 8);
    const uint8_t *futex = read_bytes(note, FUTEX_BYTES_KEPT);
    if (futex)
        memcpy(activity->futex, futex, FUTEX_BYTES_KEPT);
}

/* The note follows the thread's registers, if it has any. */
static void add_thread(struct core_notes *notes, struct reader note)
{
    pid_t tid = (pid_t)read_unsigned(&note, 4);
    struct core_thread *thread = utarray_back(&notes->threads);
    if (!thread)
        return;
    if (thread->tid != tid) {
        utarray_extend_back(&notes->threads);
        thread = utarray_back(&notes->threads);
        thread->tid = tid;
    }
    thread->inner_tid = (pid_t)read_unsigned(&note, 4);
    thread->thread_pointer = read_unsigned(&note, 8);
    thread->registers.withheld = read_unsigned(&note, 8);
    read_activity(&note, &thread->activity);
    thread->name = read_optional_text(&note);
    thread->unavailable = read_optional_text(&note);
}

void saved_note_parse(struct core_notes *notes, unsigned type, struct reader note)
{
    if (type == SAVED_NOTE_VERSION)
        notes->saved_version = (uint32_t)read_unsigned(&note, 4);
    else if (type == SAVED_NOTE_MAPPINGS)
        add_mappings(notes, note);
    else if (type == SAVED_NOTE_THREAD)
        add_thread(notes, note);
    else if (type == SAVED_NOTE_GENERATED_NAMES)
        notes->generated_names = read_optional_text(&note);
}
