#include "dwarf/core/corenotes.h"

#include "dwarf/core/saved.h"

struct note {
    bool is_dwstubs;
    unsigned type;
    const uint8_t *bytes;
    size_t size;
};

const struct note_layout *note_layout_of(const struct arch *arch)
{
    static const struct note_layout narrow = { 12, 24, 72, 12, 28, 124 },
                                    wide = { 12, 32, 112, 24, 40, 136 };
    return arch->address_size == 8 ? &wide : &narrow;
}

struct core_notes core_notes_for(const struct arch *arch)
{
    return (struct core_notes){
        .arch = arch,
        .threads = ARRAY_OF(struct core_thread),
        .files = ARRAY_OF(struct region),
        .mappings = ARRAY_OF(struct core_mapping),
    };
}

void core_notes_free(struct core_notes *notes)
{
    ARRAY_EACH(struct core_thread, thread, &notes->threads)
        regfile_free(&thread->registers);
    array_free(&notes->threads);
    array_free(&notes->files);
    array_free(&notes->mappings);
}

static bool is_named(const uint8_t *name, size_t size, const char *wanted)
{
    return size == strlen(wanted) + 1 && memcmp(name, wanted, size) == 0;
}

/* Skips the notes of other owners, such as gdb, whose types mean other things. */
static bool next_note(struct reader *reader, struct note *note)
{
    while (reader_left(reader)) {
        size_t name_size = read_unsigned(reader, 4);
        note->size = read_unsigned(reader, 4);
        note->type = (unsigned)read_unsigned(reader, 4);
        const uint8_t *name = read_bytes(reader, roundup(name_size, UINT64_C(4)));
        note->bytes = read_bytes(reader, note->size);
        if (reader->failed)
            return false;
        read_bytes(reader, MIN(-note->size % 4, reader_left(reader)));
        note->is_dwstubs = is_named(name, name_size, SAVED_NOTE_OWNER);
        if (note->is_dwstubs || is_named(name, name_size, "CORE") ||
            is_named(name, name_size, "LINUX"))
            return true;
    }
    return false;
}

/* A thread's notes run from its NT_PRSTATUS to the next. */
static bool next_of_thread(struct reader *reader, struct note *note)
{
    return next_note(reader, note) && note->type != NT_PRSTATUS;
}

/* All threads ran on one kind of processor, so the first one's notes settle the layout. */
static const struct reg_layout *register_layout(const struct core_notes *notes, struct reader rest)
{
    const struct core_thread *first = utarray_front(&notes->threads);
    if (first)
        return first->registers.layout;
    struct cpu cpu = { 0 };
    for (struct note note; notes->arch->cpu_from_note && next_of_thread(&rest, &note);)
        notes->arch->cpu_from_note(note.type, note.bytes, note.size, &cpu);
    return reg_layout_get(notes->arch, &cpu);
}

static void add_thread(struct core_notes *notes, const struct note *status, struct reader rest)
{
    const struct arch *arch = notes->arch;
    const struct note_layout *at = note_layout_of(notes->arch);
    if (status->size < at->registers)
        return;
    struct core_thread thread = {
        .tid = (pid_t)load_le(status->bytes + at->tid, 4),
        .signal = (int)load_le(status->bytes + at->signal, 2),
        .registers.layout = register_layout(notes, rest),
    };
    regfile_supply(&thread.registers, NT_PRSTATUS, status->bytes + at->registers,
                   status->size - at->registers);
    for (struct note note; next_of_thread(&rest, &note);) {
        regfile_supply(&thread.registers, note.type, note.bytes, note.size);
        if (note.type == NT_SIGINFO && note.size >= SIGNAL_INFO_SIZE &&
            (int)load_le(note.bytes, 4) == thread.signal)
            thread.signal_info = note.bytes;
        if (arch->thread_pointer_from_note && !thread.thread_pointer)
            thread.thread_pointer =
                arch->thread_pointer_from_note(note.type, note.bytes, note.size, &thread.registers);
    }
    if (arch->thread_pointer_name)
        regfile_get(&thread.registers,
                    reg_by_name(thread.registers.layout, arch->thread_pointer_name),
                    &thread.thread_pointer);
    utarray_push_back(&notes->threads, &thread);
}

static void add_process(struct core_notes *notes, const struct note *note)
{
    const struct note_layout *at = note_layout_of(notes->arch);
    if (note->size < at->command + sizeof notes->command - 1)
        return;
    notes->pid = (pid_t)load_le(note->bytes + at->pid, 4);
    memcpy(notes->command, note->bytes + at->command, sizeof notes->command - 1);
}

static void add_files(struct core_notes *notes, const struct note *note)
{
    size_t word = notes->arch->address_size;
    struct reader names = reader_of(note->bytes, note->size);
    uint64_t count = read_unsigned(&names, word);
    uint64_t page_size = read_unsigned(&names, word);
    struct reader ranges = read_part(&names, MIN(count, note->size) * 3 * word);
    while (reader_left(&ranges) && reader_left(&names)) {
        struct region file = { 0 };
        file.start = read_unsigned(&ranges, word);
        file.end = read_unsigned(&ranges, word);
        file.offset = read_unsigned(&ranges, word) * page_size;
        file.path = read_text(&names);
        if (file.path && file.start < file.end)
            utarray_push_back(&notes->files, &file);
    }
}

void core_notes_parse(struct core_notes *notes, const void *bytes, size_t size)
{
    struct reader reader = reader_of(bytes, size);
    for (struct note note; next_note(&reader, &note);) {
        if (note.is_dwstubs) {
            saved_note_parse(notes, note.type, reader_of(note.bytes, note.size));
        } else if (note.type == NT_PRSTATUS) {
            add_thread(notes, &note, reader);
        } else if (note.type == NT_PRPSINFO) {
            add_process(notes, &note);
        } else if (note.type == NT_FILE) {
            add_files(notes, &note);
        } else if (note.type == NT_AUXV) {
            notes->auxv = note.bytes;
            notes->auxv_size = note.size;
        }
    }
}
