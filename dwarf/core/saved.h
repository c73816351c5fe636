/* Saved snapshots: small ELF cores with some notes of dwstub's own. docs/snapshots.md gives the
 * format. Readers skip notes and trailing fields that they do not know, so the version grows only
 * where an older reader would be misled. */
#pragma once

#include "base/buffer.h"
#include "dwarf/core/corenotes.h"
#include "dwarf/reader.h"

#define SAVED_NOTE_OWNER "DWSTUB"

enum {
    SAVED_VERSION = 1,

    /* In p_flags, among the bits for operating systems. */
    SAVED_SEGMENT_IS_LIVE = 1 << 20,
    SAVED_SEGMENT_IS_FILLER = 1 << 21,
    SAVED_MAPPING_IS_SECRET = 1 << 22, /* The program marked it MADV_DONTDUMP. */

    /* gdb cannot be told that a register or a global is unknown, and would show zero or what the
     * program's file has. It is given these bytes, which nobody takes for a value. */
    SAVED_FILLER_BYTE = 0xde,
};

/* gdb goes by the type alone for some owners, so these are none of the kernel's. */
enum saved_note {
    SAVED_NOTE_VERSION = 0x44570001,
    SAVED_NOTE_MAPPINGS,
    SAVED_NOTE_THREAD,
    SAVED_NOTE_GENERATED_NAMES,
};

/* Adds what one such note says. */
void saved_note_parse(struct core_notes *notes, unsigned type, struct reader note);

/* Appends a whole core file. `memory` has the bytes of the `pieces` (struct core_mapping), in their
 * order. The `gaps` (struct span) get filler. The first thread must have registers. */
void core_write(struct buffer *out, const struct core_notes *notes, const UT_array *pieces,
                const struct buffer *memory, const UT_array *gaps);
