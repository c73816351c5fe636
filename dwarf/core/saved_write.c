#include "arch/x86/registers.h"
#include "dwarf/core/saved.h"

enum {
    FILE_PAGE_SIZE = 4096, /* The unit of offsets in NT_FILE. */
    SEGMENT_NOTE_ALIGNMENT = 4,
    USUAL_MAX_FILLERS = 4096,
};

static void add_number(struct buffer *out, size_t size, uint64_t number)
{
    store_le(buffer_extend(out, size), size, number);
}

static char *add_zeros(struct buffer *out, size_t size)
{
    return memset(buffer_extend(out, size), 0, size);
}

static void add_text(struct buffer *out, const char *text)
{
    buffer_add(out, text ?: "", strlen(text ?: "") + 1);
}

static void add_note(struct buffer *out, const char *owner, unsigned type, const void *bytes,
                     size_t size)
{
    add_number(out, 4, strlen(owner) + 1);
    add_number(out, 4, size);
    add_number(out, 4, type);
    add_text(out, owner);
    add_zeros(out, -out->size % SEGMENT_NOTE_ALIGNMENT);
    buffer_add(out, bytes, size);
    add_zeros(out, -out->size % SEGMENT_NOTE_ALIGNMENT);
}

static void add_general_registers(struct buffer *out, const struct regfile *registers)
{
    const struct reg_layout *layout = registers->layout;
    size_t start = out->size;
    buffer_add(out, registers->images[REGSET_GENERAL], layout->regsets[REGSET_GENERAL].size);
    ARRAY_EACH(const struct reg, reg, &layout->regs) {
        if (reg->regset == REGSET_GENERAL && registers->withheld >> MIN(reg->number, 63U) & 1)
            memset(out->data + start + reg->regset_offset, SAVED_FILLER_BYTE, reg->size);
    }
}

static void add_registers(struct buffer *out, const struct core_thread *thread)
{
    const struct regfile *registers = &thread->registers;
    const struct reg_layout *layout = registers->layout;
    const struct note_layout *at = note_layout_of(layout->arch);
    AUTO_BUFFER struct buffer status = { 0 };
    char *fields = add_zeros(&status, at->registers);
    store_le(fields, 4, (uint64_t)thread->signal);
    store_le(fields + at->signal, 2, (uint64_t)thread->signal);
    store_le(fields + at->tid, 4, (uint64_t)thread->tid);
    add_general_registers(&status, registers);
    add_number(&status, layout->arch->address_size, registers->loaded > 1); /* pr_fpvalid */
    add_note(out, "CORE", NT_PRSTATUS, status.data, status.size);

    for (unsigned i = REGSET_GENERAL + 1; i < layout->regset_count; i++) {
        const struct regset *set = &layout->regsets[i];
        if (!(registers->loaded & 1U << i))
            continue;
        /* As the kernel does, for a gdb that does not know this processor's larger set. */
        if (set->note == NT_X86_XSTATE && layout->arch == &arch_x86_64)
            add_note(out, "CORE", NT_FPREGSET, registers->images[i], FXSAVE_SIZE);
        add_note(out, set->note == NT_FPREGSET ? "CORE" : "LINUX", set->note, registers->images[i],
                 set->size);
    }
    if (thread->signal_info)
        add_note(out, "CORE", NT_SIGINFO, thread->signal_info, SIGNAL_INFO_SIZE);
}

static void add_thread(struct buffer *out, const struct core_thread *thread)
{
    if (thread->registers.layout)
        add_registers(out, thread);
    const struct activity *activity = &thread->activity;
    AUTO_BUFFER struct buffer note = { 0 };
    add_number(&note, 4, (uint64_t)thread->tid);
    add_number(&note, 4, (uint64_t)thread->inner_tid);
    add_number(&note, 8, thread->thread_pointer);
    add_number(&note, 8, thread->registers.withheld);
    add_number(&note, 1, activity->state);
    add_number(&note, 1, activity->is_in_call);
    add_number(&note, 8, activity->call.number);
    for (size_t i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
        add_number(&note, 8, activity->call.arguments[i]);
    buffer_add(&note, activity->futex, FUTEX_BYTES_KEPT);
    add_text(&note, thread->name);
    add_text(&note, thread->unavailable);
    add_note(out, SAVED_NOTE_OWNER, SAVED_NOTE_THREAD, note.data, note.size);
}

static void add_process(struct buffer *out, const struct core_notes *notes)
{
    const struct note_layout *at = note_layout_of(notes->arch);
    size_t length = strnlen(notes->command, sizeof notes->command - 1);
    AUTO_BUFFER struct buffer note = { 0 };
    char *fields = add_zeros(&note, at->process_size);
    store_le(fields + at->pid, 4, (uint64_t)notes->pid);
    memcpy(fields + at->command, notes->command, length);
    memcpy(fields + at->command + sizeof notes->command - 1, notes->command, length);
    add_note(out, "CORE", NT_PRPSINFO, note.data, note.size);
}

static void add_files(struct buffer *out, const struct core_notes *notes)
{
    size_t word = notes->arch->address_size;
    AUTO_BUFFER struct buffer note = { 0 };
    add_number(&note, word, utarray_len(&notes->files));
    add_number(&note, word, FILE_PAGE_SIZE);
    ARRAY_EACH(const struct region, file, &notes->files) {
        add_number(&note, word, file->start);
        add_number(&note, word, file->end);
        add_number(&note, word, file->offset / FILE_PAGE_SIZE);
    }
    ARRAY_EACH(const struct region, file, &notes->files) {
        buffer_add_text(&note, file->path);
        add_text(&note, file->is_deleted ? " (deleted)" : "");
    }
    add_note(out, "CORE", NT_FILE, note.data, note.size);
}

/* Empty segments could list them, but gdb would then show zeros for the memory that is left out. */
static void add_mappings(struct buffer *out, const struct core_notes *notes)
{
    AUTO_BUFFER struct buffer note = { 0 };
    ARRAY_EACH(const struct core_mapping, mapping, &notes->mappings) {
        add_number(&note, 8, mapping->span.start);
        add_number(&note, 8, mapping->span.end);
        add_number(&note, 4, mapping->flags);
    }
    add_note(out, SAVED_NOTE_OWNER, SAVED_NOTE_MAPPINGS, buffer_text(&note), note.size);
}

static void add_notes(struct buffer *out, const struct core_notes *notes)
{
    add_note(out, SAVED_NOTE_OWNER, SAVED_NOTE_VERSION, &(uint32_t){ SAVED_VERSION }, 4);
    add_process(out, notes);
    add_note(out, "CORE", NT_AUXV, notes->auxv, notes->auxv_size);
    add_files(out, notes);
    add_mappings(out, notes);
    if (notes->generated_names)
        add_note(out, SAVED_NOTE_OWNER, SAVED_NOTE_GENERATED_NAMES, notes->generated_names,
                 strlen(notes->generated_names) + 1);
    ARRAY_EACH(const struct core_thread, thread, &notes->threads)
        add_thread(out, thread);
}

static void add_segment(struct buffer *out, size_t word, GElf_Phdr segment)
{
    Elf32_Phdr narrow = {
        segment.p_type,
        (Elf32_Off)segment.p_offset,
        (Elf32_Addr)segment.p_vaddr,
        0,
        (Elf32_Word)segment.p_filesz,
        (Elf32_Word)segment.p_memsz,
        segment.p_flags,
        (Elf32_Word)segment.p_align,
    };
    if (word == 8)
        buffer_add(out, &segment, sizeof segment);
    else
        buffer_add(out, &narrow, sizeof narrow);
}

/* The one section header is there to hold a count of segments that is too large for its field.
 * Returns the offset after the segments' headers, which come next. */
static size_t add_headers(struct buffer *out, const struct arch *arch, size_t segment_count)
{
    size_t word = arch->address_size;
    size_t own_size = word == 8 ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
    size_t segment_size = word == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
    size_t section_size = word == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
    bool has_section = segment_count >= PN_XNUM;
    size_t segments_at = own_size + has_section * section_size;
    const uint8_t identity[EI_NIDENT] = {
        ELFMAG0,     ELFMAG1,   ELFMAG2, ELFMAG3, word == 8 ? ELFCLASS64 : ELFCLASS32,
        ELFDATA2LSB, EV_CURRENT
    };
    buffer_add(out, identity, sizeof identity);
    const uint64_t fields[][2] = {
        { 2, ET_CORE },
        { 2, arch->elf_machine },
        { 4, EV_CURRENT },
        { word, 0 },
        { word, segments_at },
        { word, has_section * own_size },
        { 4, 0 },
        { 2, own_size },
        { 2, segment_size },
        { 2, MIN(segment_count, PN_XNUM) },
        { 2, has_section * section_size },
        { 2, has_section },
        { 2, SHN_UNDEF },
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        add_number(out, fields[i][0], fields[i][1]);
    size_t count_at = word == 8 ? offsetof(Elf64_Shdr, sh_info) : offsetof(Elf32_Shdr, sh_info);
    if (has_section)
        store_le(add_zeros(out, section_size) + count_at, 4, segment_count);
    return segments_at + segment_count * segment_size;
}

/* All segments of filler share one block of the file. Returns its size. */
static uint64_t cut_into_fillers(const UT_array *gaps, UT_array *fillers)
{
    uint64_t total = 0;
    ARRAY_EACH(const struct span, gap, gaps)
        total += gap->end - gap->start;
    uint64_t block = MIN(total, MAX(total / USUAL_MAX_FILLERS, FILE_PAGE_SIZE));
    ARRAY_EACH(const struct span, gap, gaps) {
        for (uint64_t at = gap->start; at < gap->end; at += block)
            utarray_push_back(fillers, (&(struct span){ at, MIN(at + block, gap->end) }));
    }
    return block;
}

static GElf_Phdr loaded(struct span span, uint32_t flags, uint64_t offset)
{
    uint64_t size = span.end - span.start;
    return (GElf_Phdr){ PT_LOAD, flags, offset, span.start, 0, size, size, 1 };
}

void core_write(struct buffer *out, const struct core_notes *notes, const UT_array *pieces,
                const struct buffer *memory, const UT_array *gaps)
{
    AUTO_ARRAY UT_array fillers = ARRAY_OF(struct span);
    uint64_t filler_size = cut_into_fillers(gaps, &fillers);
    size_t word = notes->arch->address_size;
    AUTO_BUFFER struct buffer note_bytes = { 0 };
    add_notes(&note_bytes, notes);
    uint64_t offset =
        add_headers(out, notes->arch, 1 + utarray_len(pieces) + utarray_len(&fillers));
    add_segment(out, word,
                (GElf_Phdr){ PT_NOTE, .p_offset = offset, .p_filesz = note_bytes.size,
                             .p_align = SEGMENT_NOTE_ALIGNMENT });
    offset += note_bytes.size;
    ARRAY_EACH(const struct core_mapping, piece, pieces) {
        add_segment(out, word, loaded(piece->span, piece->flags, offset));
        offset += piece->span.end - piece->span.start;
    }
    ARRAY_EACH(const struct span, filler, &fillers)
        add_segment(out, word, loaded(*filler, PF_R | PF_W | SAVED_SEGMENT_IS_FILLER, offset));
    buffer_add(out, note_bytes.data, note_bytes.size);
    buffer_add(out, buffer_text(memory), memory->size);
    memset(buffer_extend(out, filler_size), SAVED_FILLER_BYTE, filler_size);
}
