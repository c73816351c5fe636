/* The notes of a core file, for every architecture, and each register that they give; and a whole
 * core or saved snapshot, with its stacks. */
#include "dwarf/core/core.h"
#include "base/alloc.h"
#include "base/buffer.h"
#include "dwarf/core/saved.h"
#include "dwarf/unwind/frame.h"
#include "tests/fuzz/fake.h"

enum {
    FRAMES_UNWOUND = 16
};

/* Sound framing around each body, which is padded with zeros, saves the fuzzer from having to find
 * notes that are several hundred bytes long. */
static void add_note(struct buffer *segment, struct input *input)
{
    static const uint32_t types[] = { NT_PRSTATUS,     NT_FPREGSET, NT_PRPSINFO, NT_AUXV,
                                      NT_FILE,         NT_PRXFPREG, NT_386_TLS,  NT_X86_XSTATE,
                                      NT_ARM_PAC_MASK, NT_ARM_VFP,  NT_ARM_TLS,  NT_ARM_SVE };
    Elf32_Nhdr header = { .n_namesz = sizeof "CORE" };
    header.n_type = types[input_number(input, 1) % COUNT_OF(types)];
    header.n_descsz = 4 * (input_number(input, 2) % 0x1000);
    buffer_add(segment, &header, sizeof header);
    buffer_add(segment, "CORE\0\0\0", 8);

    size_t offset = input_number(input, 2) % (header.n_descsz + 1);
    struct input body = input_take(input, input_number(input, 1));
    char *description = memset(buffer_extend(segment, header.n_descsz), 0, header.n_descsz);
    memcpy(description + offset, body.bytes, MIN(body.size, header.n_descsz - offset));
}

static void read_registers(struct regfile *registers)
{
    uint8_t value[REG_MAX_SIZE];
    ARRAY_EACH(const struct reg, reg, &registers->layout->regs) {
        regfile_read(registers, reg, value);
        if (reg->dwarf != NO_DWARF_NUMBER)
            regfile_read_dwarf(registers, (unsigned)reg->dwarf, value);
    }
}

static void touch_text(const char *text)
{
    fuzz_touch(text, text ? strlen(text) : 0);
}

void fuzz_core(struct input input)
{
    static const struct arch *const arches[] = { &arch_x86_64, &arch_i386, &arch_aarch64,
                                                 &arch_arm };
    uint64_t choices = input_number(&input, 1);
    AUTO_BUFFER struct buffer segment = { 0 };
    for (uint64_t framed = choices >> 2 & 7; framed > 0; framed--)
        add_note(&segment, &input);
    buffer_add(&segment, input.bytes, input.size);
    AUTO_FREE void *exact = xmemdup(buffer_text(&segment), segment.size, segment.size);

    CLEANUP(core_notes_free) struct core_notes notes = core_notes_for(arches[choices & 3]);
    core_notes_parse(&notes, exact, segment.size);
    fuzz_touch(notes.auxv, notes.auxv_size);
    ARRAY_EACH(const struct region, file, &notes.files)
        fuzz_touch(file->path, strlen(file->path));
    for (unsigned type = SAVED_NOTE_VERSION; type <= SAVED_NOTE_GENERATED_NAMES; type++)
        saved_note_parse(&notes, type, reader_of(input.bytes, input.size));
    touch_text(notes.generated_names);
    ARRAY_EACH(struct core_thread, thread, &notes.threads) {
        touch_text(thread->name);
        touch_text(thread->unavailable);
        if (thread->registers.layout)
            read_registers(&thread->registers);
    }
}

static void unwind(struct core *core, struct core_thread *thread)
{
    AUTO_STACK struct stack *stack =
        stack_new(&core->view, core->modules,
                  (struct view_thread){ thread->tid, &thread->registers, thread->thread_pointer,
                                        thread->inner_tid });
    const struct frame *frame;
    for (size_t level = 0; level < FRAMES_UNWOUND && (frame = stack_frame(stack, level)); level++)
        touch_text(frame->function);
}

void fuzz_snapshot(struct input input)
{
    fake_files_begin();
    fake_files_put("core", input);
    AUTO_DEBUG_FILES struct debug_files *files = debug_files_new(&(struct file_search){ 0 });
    struct core *core = NULL;
    if (!error_discard(core_open("core", NULL, files, &core))) {
        ARRAY_EACH(struct core_thread, thread, &core->notes.threads) {
            if (thread->registers.layout)
                unwind(core, thread);
        }
    }
    core_free(core);
    fake_files_end();
}
