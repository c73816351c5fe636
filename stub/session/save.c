#include "stub/session/save.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "dwarf/core/saved.h"
#include "dwarf/module/generated.h"

enum {
    READ_SIZE = 4096
};

static char *directory_of(const char *path)
{
    AUTO_FREE char *copy = xstrdup(path);
    return xstrdup(dirname(copy));
}

struct error *save_check_path(const char *path)
{
    struct stat status;
    if (!*path || !strcmp(path, "-") || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return error_new(ERROR_INVALID, "cannot save to '%s': name a regular file", path);
    AUTO_FREE char *directory = directory_of(path);
    if (faccessat(AT_FDCWD, directory, W_OK | X_OK, AT_EACCESS) != 0)
        return error_system(errno, "cannot save to %s", path);
    return NULL;
}

static bool write_all(int fd, const struct buffer *bytes)
{
    for (size_t done = 0; done < bytes->size;) {
        ssize_t size = write(fd, bytes->data + done, bytes->size - done);
        if (size < 0)
            return false;
        done += (size_t)size;
    }
    return fsync(fd) == 0;
}

/* mkostemp makes the file with mode 0600. */
static struct error *replace_file(const char *path, const struct buffer *bytes)
{
    TRY(save_check_path(path));
    AUTO_FREE char *directory = directory_of(path);
    AUTO_FREE char *temporary = xasprintf("%s/.dwstub-XXXXXX", directory);
    AUTO_CLOSE int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd >= 0 && write_all(fd, bytes) && rename(temporary, path) == 0)
        return NULL;
    struct error *error = error_system(errno, "cannot save to %s", path);
    if (fd >= 0)
        unlink(temporary);
    return error;
}

static uint32_t flags_of(const struct procfs_mapping *mapping)
{
    return (mapping->readable ? PF_R : 0) | (mapping->writable ? PF_W : 0) |
           (mapping->executable ? PF_X : 0);
}

static void add_piece(UT_array *pieces, struct core_mapping piece)
{
    struct core_mapping *last = utarray_back(pieces);
    if (last && last->span.end == piece.span.start && last->flags == piece.flags)
        last->span.end = piece.span.end;
    else
        utarray_push_back(pieces, &piece);
}

/* `marks` come from procfs_read_smaps. */
static bool is_secret(const struct procfs_maps *marks, uint64_t address)
{
    const struct procfs_mapping *mapping = procfs_find_mapping(marks, address);
    return mapping && mapping->is_kept_from_cores;
}

static void read_pieces(struct snapshot *snapshot, const struct procfs_maps *marks, UT_array *spans,
                        UT_array *pieces, struct buffer *memory)
{
    spans_sort(spans);
    uint64_t at = 0;
    ARRAY_EACH(const struct span, span, spans) {
        for (at = MAX(at, span->start); at < span->end;) {
            uint8_t bytes[READ_SIZE];
            bool is_live = false;
            const struct procfs_mapping *mapping = procfs_find_mapping(&snapshot->maps, at);
            size_t wanted = MIN(READ_SIZE - at % READ_SIZE, span->end - at);
            size_t size = mapping && !is_secret(marks, at)
                              ? snapshot_read_some(snapshot, at, bytes, wanted, &is_live)
                              : 0;
            if (is_live && !procfs_find_mapping(marks, at)) /* Mapped anew, perhaps as a secret. */
                size = 0;
            if (size)
                add_piece(pieces, (struct core_mapping){
                                      { at, at + size },
                                      flags_of(mapping) | (is_live ? SAVED_SEGMENT_IS_LIVE : 0) });
            buffer_add(memory, bytes, size);
            at += size ?: wanted;
        }
    }
}

/* Appends the parts of `span` that none of the `pieces` holds. */
static void add_gaps(struct span span, const UT_array *pieces, UT_array *gaps)
{
    for (size_t i = MAX(spans_rank(pieces, span.start), 1) - 1;
         i < utarray_len(pieces) && span.start < span.end; i++) {
        struct span held = ARRAY_AT(struct core_mapping, pieces, i)->span;
        if (held.start > span.start)
            utarray_push_back(gaps, (&(struct span){ span.start, MIN(held.start, span.end) }));
        span.start = MAX(span.start, held.end);
    }
    if (span.start < span.end)
        utarray_push_back(gaps, &span);
}

/* The globals that are left out. Headers in memory can claim any size, but mappings cannot. */
static void list_gaps(struct program *program, const UT_array *pieces, UT_array *gaps)
{
    ARRAY_EACH(const struct procfs_mapping, mapping, &program->snapshot.maps.mappings) {
        struct module *module = modules_find(program->modules, mapping->start);
        size_t count = 0;
        const GElf_Phdr *segment = module ? module_segments(module, &count) : NULL;
        for (; count > 0; count--, segment++) {
            uint64_t start = module_bias(module) + segment->p_vaddr;
            struct span data = { MAX(start, mapping->start),
                                 MIN(start + segment->p_memsz, mapping->end) };
            if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
                add_gaps(data, pieces, gaps);
        }
    }
}

/* gdb reads from a listed file whatever the core lacks, so only modules are listed. */
static void list_mappings(struct program *program, const struct procfs_maps *marks,
                          struct core_notes *notes)
{
    ARRAY_EACH(const struct procfs_mapping, mapping, &program->snapshot.maps.mappings) {
        struct core_mapping listed = { { mapping->start, mapping->end }, flags_of(mapping) };
        listed.flags |= is_secret(marks, mapping->start) ? SAVED_MAPPING_IS_SECRET : 0;
        utarray_push_back(&notes->mappings, &listed);
        const struct region *region = modules_region_at(program->modules, mapping->start);
        if (region && region->path && region->path[0] == '/' &&
            modules_find(program->modules, mapping->start))
            utarray_push_back(&notes->files, region);
    }
}

/* Debuggers begin with the first thread of a core. */
static int rank_of(const struct snapshot_thread *thread)
{
    return !thread->registers.layout ? 2 : !thread->signal;
}

static void add_thread(struct core_notes *notes, const struct procfs_maps *marks,
                       const struct snapshot_thread *thread)
{
    struct core_thread saved = {
        .tid = thread->tid,
        .signal = thread->signal,
        .thread_pointer = thread->thread_pointer,
        .signal_info = thread->signal_info,
        .inner_tid = thread->inner_tid,
        .name = thread->name,
        .unavailable = thread->unavailable,
        .activity = thread->activity,
    };
    uint64_t futex = arch_untag(notes->arch, thread->activity.call.arguments[0]);
    for (size_t i = 0; i < FUTEX_BYTES_KEPT; i++) {
        if (is_secret(marks, futex - FUTEX_BYTES_BEFORE + i))
            saved.activity.futex[i] = 0;
    }
    if (thread->registers.layout)
        saved.registers = regfile_copy(&thread->registers);
    utarray_push_back(&notes->threads, &saved);
    if (thread->tid == notes->pid && thread->name)
        snprintf(notes->command, sizeof notes->command, "%s", thread->name);
}

struct error *program_save(struct program *program, program_reader *read_shown, const char *path)
{
    struct snapshot *snapshot = &program->snapshot;
    AUTO_MAPS struct procfs_maps marks;
    TRY(error_wrap(procfs_read_smaps(snapshot->live_tid, &marks),
                   "cannot tell what memory of process %d may be saved", program->pid));
    CLEANUP(core_notes_free) struct core_notes notes = core_notes_for(snapshot->arch);
    notes.pid = program->pid;
    notes.auxv = (const uint8_t *)buffer_text(&snapshot->auxv);
    notes.auxv_size = snapshot->auxv.size;
    for (int rank = 0; rank <= 2; rank++) {
        ARRAY_EACH(const struct snapshot_thread, thread, &snapshot->threads) {
            if (rank_of(thread) == rank)
                add_thread(&notes, &marks, thread);
        }
    }
    const struct core_thread *first = utarray_front(&notes.threads);
    if (!first || !first->registers.layout)
        return error_new(ERROR_NOT_FOUND,
                         "cannot save process %d: no thread of it could be stopped", program->pid);
    list_mappings(program, &marks, &notes);

    AUTO_ARRAY UT_array spans = ARRAY_OF(struct span);
    AUTO_ARRAY UT_array pieces = ARRAY_OF(struct core_mapping);
    AUTO_BUFFER struct buffer memory = { 0 };
    program_find_reach(program, read_shown, &spans);
    read_pieces(snapshot, &marks, &spans, &pieces, &memory);
    TRY(slow_work_check());
    AUTO_ARRAY UT_array gaps = ARRAY_OF(struct span);
    list_gaps(program, &pieces, &gaps);

    AUTO_BUFFER struct buffer names = { 0 };
    generated_code_list_used(program->modules, &names);
    notes.generated_names = names.data;
    AUTO_BUFFER struct buffer file = { 0 };
    core_write(&file, &notes, &pieces, &memory, &gaps);
    return replace_file(path, &file);
}
