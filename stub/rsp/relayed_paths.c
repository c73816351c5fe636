/* Which files gdb is likely to open, or to look for in vain. */
#include <elfutils/libdwelf.h>
#include <gelf.h>

#include "base/alloc.h"
#include "dwarf/process/loader.h"
#include "stub/rsp/files.h"
#include "stub/rsp/relayed_model.h"
#include "stub/session/process_view.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

enum {
    HASHED_PER_BRIEFING = 16 << 20, /* The loop waits for this. */
    FILES_PER_BRIEFING = 64,
};

static void ask_about(struct round *round, pid_t viewpoint, const char *request, const char *path)
{
    round_ask(round, FOR_THIS_STOP, briefing_path_key(viewpoint, request, path, strlen(path)));
}

void ask_missing_directory(struct round *round, const char *path)
{
    for (const char *slash = path; is_debug_file_name(path) && (slash = strchr(slash + 1, '/'));) {
        const struct buffer *status =
            round_ask(round, FOR_A_WHILE,
                      briefing_path_key(round->client->file_viewpoint, "vFile:lstat:", path,
                                        (size_t)(slash - path)));
        if (!status || strcmp(buffer_text(status), NO_SUCH_FILE_REPLY) == 0)
            return;
    }
}

/* gdb looks on its own machine first, so a debug file that exists may well not be wanted. */
static void ask_if_absent(struct round *round, pid_t viewpoint, char *path)
{
    AUTO_FREE char *owned = path;
    AUTO_CLOSE int fd = -1;
    if (error_discard(files_open_for(round->client, viewpoint, owned, &fd))) {
        ask_about(round, viewpoint, "vFile:describe:", owned);
        ask_about(round, viewpoint, "vFile:lstat:", owned);
    }
}

static void ask_debug_files(struct round *round, pid_t viewpoint, const char *path, Elf *elf)
{
    const void *id;
    ssize_t id_size = dwelf_elf_gnu_build_id(elf, &id);
    if (id_size > 1 && id_size <= NAME_MAX / 2) {
        AUTO_BUFFER struct buffer hex = { 0 };
        reply_add_hex(&hex, id, (size_t)id_size);
        ask_if_absent(
            round, viewpoint,
            xasprintf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", hex.data, hex.data + 2));
    }
    GElf_Word checksum;
    const char *link = dwelf_elf_gnu_debuglink(elf, &checksum), *slash = strrchr(path, '/');
    if (!link || !slash || strlen(link) > NAME_MAX)
        return;
    int length = (int)(slash - path);
    ask_if_absent(round, viewpoint, xasprintf("%.*s/%s", length, path, link));
    ask_if_absent(round, viewpoint, xasprintf("%.*s/.debug/%s", length, path, link));
    ask_if_absent(round, viewpoint, xasprintf(DEBUG_DIRECTORY "/%.*s/%s", length, path, link));
    ask_if_absent(round, viewpoint, xasprintf(DEBUG_DIRECTORY "%.*s//%s", length, path, link));
    ask_about(round, viewpoint, "vFile:lstat:", "target:"); /* gdb names its sysroot twice. */
}

static void add_interpreter(int fd, Elf *elf, UT_array *paths)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        char name[PATH_MAX] = "";
        if (header.p_type == PT_INTERP &&
            pread(fd, name, sizeof name - 1, (off_t)header.p_offset) > 0) {
            utarray_push_back(paths, (void *)&(char *){ xstrdup(name) });
            return;
        }
    }
}

/* May add to `paths`. */
static void ask_elf_file(struct round *round, pid_t viewpoint, const char *path, UT_array *paths)
{
    ask_about(round, viewpoint, "vFile:describe:", path);
    AUTO_CLOSE int fd = -1;
    if (error_discard(files_open_for(round->client, viewpoint, path, &fd)))
        return;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    ask_debug_files(round, viewpoint, path, elf);
    add_interpreter(fd, elf, paths);
    elf_end(elf);
}

static UT_array list_paths(struct process *process)
{
    UT_array paths = ARRAY_OF(char *);
    char *program = procfs_read_link(process_live_tid(process), "exe");
    utarray_push_back(&paths, (void *)&program);
    AUTO_PROCESS_VIEW struct process_view live = process_view_of(process);
    AUTO_ARRAY UT_array objects = ARRAY_OF(struct loaded_object);
    error_discard(loader_list(&live.view, &objects));
    ARRAY_EACH(struct loaded_object, object, &objects)
        utarray_push_back(&paths, (void *)&(char *){ loader_object_name(&live.view, object) });
    return paths;
}

void ask_files(struct round *round, struct process *process)
{
    struct client *client = round->client;
    uint64_t hashed_limit = client->relayed->hashed_size + HASHED_PER_BRIEFING;
    unsigned count = 0;
    AUTO_ARRAY UT_array paths = list_paths(process);
    for (unsigned i = 0; i < utarray_len(&paths); i++) {
        AUTO_FREE char *path = *ARRAY_AT(char *, &paths, i);
        if (!path || !strchr(path, '/') || count == FILES_PER_BRIEFING ||
            client->relayed->hashed_size >= hashed_limit)
            continue;
        if (!relayed_has_opened(client->relayed, path)) {
            ask_elf_file(round, process->pid, path, &paths);
            count++;
        }
    }
}

void ask_vdso_files(struct round *round, const struct process *process, const struct buffer *image)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/maps", process->pid, process->pid);
    ask_about(round, 0, "vFile:describe:", path);
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(image->data, image->size);
    ask_debug_files(round, process->pid, "", elf);
    elf_end(elf);
}
