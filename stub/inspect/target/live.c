#include "stub/inspect/target/live.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/arena.h"
#include "dwarf/file/elffile.h"
#include "stub/control/control.h"
#include "stub/linux/memory.h"

static size_t read_memory(struct view *view, uint64_t address, void *bytes, size_t size)
{
    struct live_target *live = CONTAINER_OF(view, struct live_target, view);
    address = arch_untag(view->arch, address);
    if (live->capture) {
        bool is_live = false;
        size = capture_read(live->capture, address, bytes, size, &is_live);
        view->live_reads += is_live;
        return size;
    }
    if (!live->control)
        return memory_read(live->memory_fd, address, bytes, size);
    struct process *process = control_find_process(live->control, live->target.pid);
    return process ? process_read_memory(process, address, bytes, size) : 0;
}

/* Opens /proc/TID/NAME if it leads to a regular file, which must be `inode` unless that is 0. */
static int open_regular(pid_t tid, const char *name, uint64_t inode)
{
    struct stat status;
    AUTO_CLOSE int place = procfs_open(tid, name, O_PATH);
    if (place < 0 || fstat(place, &status) != 0 || !S_ISREG(status.st_mode) ||
        (inode && status.st_ino != inode))
        return -1;
    return procfs_open(tid, name, O_RDONLY | O_NONBLOCK);
}

/* Both links reach a deleted file, but only root may follow the first. */
static int open_region(struct module_source *source, const struct region *region)
{
    pid_t tid = CONTAINER_OF(source, struct live_target, source)->live_tid;
    AUTO_FREE char *name =
        xasprintf("map_files/%jx-%jx", (uintmax_t)region->start, (uintmax_t)region->end);
    int fd = open_regular(tid, name, 0);
    return fd >= 0 ? fd : open_regular(tid, "exe", region->inode);
}

static void destroy(struct target *target)
{
    struct live_target *live = CONTAINER_OF(target, struct live_target, target);
    if (live->release)
        live->release(live->release_context);
    modules_free(target->modules);
    capture_free(live->capture);
    buffer_free(&live->auxv);
    cleanup_close(&live->source.root_fd);
    cleanup_close(&live->memory_fd);
    free(live);
}

struct live_target *live_target_new(pid_t pid, const struct file_search *search)
{
    struct live_target *live = NEW(struct live_target);
    *live = (struct live_target){
        .target = { .pid = pid,
                    .view = &live->view,
                    .threads = ARRAY_OF(struct target_thread),
                    .default_tid = pid,
                    .destroy = destroy },
        .view = { .read = read_memory },
        .source = { .view = &live->view, .root_fd = -1, .open_region = open_region },
        .memory_fd = -1,
    };
    AUTO_DEBUG_FILES struct debug_files *files = debug_files_new(search);
    live->target.modules = modules_new(&live->source, files);
    return live;
}

/* The kernel spells a path from dwstub's root where it can, as for a process in a chroot. */
static const char *path_for_target(struct arena *arena, const char *shown, const char *root)
{
    size_t root_length = root ? strlen(root) : 0;
    if (root_length > 1 && strncmp(shown, root, root_length) == 0 && shown[root_length] == '/')
        shown += root_length;
    char *path = arena_printf(arena, "%.*s", (int)path_length_undeleted(shown), shown);
    for (char *at = path; (at = strstr(at, "\\012"));) {
        *at++ = '\n';
        memmove(at, at + 3, strlen(at + 3) + 1);
    }
    return path;
}

static void update_modules(struct live_target *live, const struct procfs_maps *maps,
                           const struct buffer *auxv)
{
    live->view.auxv = auxv->data;
    live->view.auxv_size = auxv->size;
    int root_fd = procfs_open(live->live_tid, "root", O_PATH | O_DIRECTORY);
    if (root_fd >= 0) { /* Else the process has gone, and the old one is all there is. */
        cleanup_close(&live->source.root_fd);
        live->source.root_fd = root_fd;
    }
    AUTO_FREE char *root = procfs_read_link(live->live_tid, "root");
    AUTO_ARENA struct arena paths = { 0 };
    AUTO_ARRAY UT_array regions = ARRAY_OF(struct region);
    ARRAY_EACH(const struct procfs_mapping, mapping, &maps->mappings) {
        bool is_file = mapping->path[0] == '/' || strcmp(mapping->path, "[vdso]") == 0;
        struct region region = {
            .start = mapping->start,
            .end = mapping->end,
            .offset = mapping->offset,
            .inode = mapping->inode,
            .path = is_file ? path_for_target(&paths, mapping->path, root) : NULL,
            .executable = mapping->executable,
            .is_deleted = mapping->path[path_length_undeleted(mapping->path)] != '\0',
        };
        utarray_push_back(&regions, &region);
    }
    modules_update(live->target.modules, utarray_front(&regions), utarray_len(&regions),
                   view_auxv_value(&live->view, AT_ENTRY));
}

static struct error *read_modules(struct live_target *live)
{
    AUTO_MAPS struct procfs_maps maps = { 0 };
    TRY(procfs_read_maps(live->live_tid, &maps));
    if (live->auxv.size == 0)
        TRY(procfs_read(live->live_tid, "auxv", &live->auxv));
    update_modules(live, &maps, &live->auxv);
    return NULL;
}

static const struct arch *executable_arch(pid_t tid)
{
    AUTO_CLOSE int fd = open_regular(tid, "exe", 0);
    AUTO_ELF_FILE struct elf_file file = { 0 };
    GElf_Ehdr header;
    if (fd < 0 || error_discard(elf_file_from_fd(fd, "", &file)) ||
        !gelf_getehdr(file.elf, &header))
        return NULL;
    return arch_for_elf(header.e_machine, header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4);
}

/* A main thread that has exited has no executable. */
static void try_thread(void *context, pid_t tid)
{
    struct live_target *live = context;
    if (!live->view.arch && (live->view.arch = executable_arch(tid)))
        live->live_tid = tid;
}

void live_target_open_files(struct live_target *live)
{
    try_thread(live, live->target.pid);
    if (!live->view.arch)
        procfs_each_thread(live->target.pid, try_thread, live);
    if (!live->view.arch || (live->memory_fd = memory_open(live->live_tid)) < 0 ||
        error_discard(read_modules(live)))
        return; /* The attach will say what is wrong. */
    struct modules *modules = live->target.modules;
    for (size_t i = 0; i < modules_count(modules); i++) {
        struct module *module = modules_at(modules, i);
        if (i == 0 || modules_region_at(modules, module_start(module))->is_deleted)
            module_elf(module);
    }
}

static const char *why_not_stopped(pid_t tid, char state)
{
    if (state != 'D')
        return state && !strchr("ZX", state) ? "the thread is running" : "the thread has exited";
    AUTO_BUFFER struct buffer function = { 0 };
    error_discard(procfs_read(tid, "wchan", &function));
    if (strstr(buffer_text(&function), "fork") || strstr(buffer_text(&function), "kernel_clone"))
        return "the thread is waiting in vfork, in uninterruptible sleep, and cannot be stopped";
    return "the thread is in uninterruptible sleep, and cannot be stopped";
}

static void add_thread(struct target *target, struct view_thread from)
{
    struct procfs_stat stat = { 0 };
    struct target_thread thread = { .thread = from };
    if (procfs_read_stat(from.tid, &stat))
        thread.name = xstrdup(stat.name);
    if (!from.registers)
        thread.unavailable = why_not_stopped(from.tid, stat.state);
    utarray_push_back(&target->threads, &thread);
}

void live_target_set_capture(struct live_target *live, struct capture *capture)
{
    target_clear_threads(&live->target);
    capture_free(live->capture);
    live->capture = capture;
    if (!capture)
        return;
    live->live_tid = capture->live_tid;
    live->view.arch = capture->arch;
    ARRAY_EACH(struct captured_thread, thread, &capture->threads) {
        add_thread(&live->target,
                   (struct view_thread){
                       thread->tid, thread->registers.layout ? &thread->registers : NULL,
                       .thread_pointer = thread->thread_pointer, .inner_tid = thread->inner_tid });
    }
    target_sort_threads(&live->target);
    update_modules(live, &capture->maps, &capture->auxv);
}

struct error *target_for_process(struct process *process, const struct file_search *search,
                                 struct target **target)
{
    AUTO_TARGET struct target *made = &live_target_new(process->pid, search)->target;
    TRY(target_bind_process(made, process));
    *target = TAKE(made);
    return NULL;
}

struct target *target_before_attach(pid_t pid, const struct file_search *search)
{
    struct live_target *live = live_target_new(pid, search);
    live_target_open_files(live);
    return &live->target;
}

struct error *target_bind_process(struct target *target, struct process *process)
{
    struct live_target *live = CONTAINER_OF(target, struct live_target, target);
    target->pid = target->default_tid = process->pid;
    live->control = process->control;
    live->view.arch = process->arch;
    buffer_free(&live->auxv); /* It may have called exec since. */
    return target_refresh_modules(target);
}

struct error *target_refresh_modules(struct target *target)
{
    struct live_target *live = CONTAINER_OF(target, struct live_target, target);
    const struct process *process = control_find_process(live->control, target->pid);
    if (!process)
        return error_new(ERROR_NOT_FOUND, "process %d has exited", target->pid);
    live->live_tid = process_live_tid(process);
    return read_modules(live);
}

static struct view_thread view_thread_of(struct thread *thread)
{
    return (struct view_thread){ thread->tid, thread_registers(thread),
                                 .thread_pointer = thread_pointer(thread) };
}

struct stack *target_stack_of(const struct target *target, struct thread *thread)
{
    return stack_new(target->view, target->modules, view_thread_of(thread));
}

void target_refresh_threads(struct target *target)
{
    struct live_target *live = CONTAINER_OF(target, struct live_target, target);
    const struct process *process = control_find_process(live->control, target->pid);
    target_clear_threads(target);
    if (!process)
        return;
    FOR_EACH_THREAD(thread, process)
        add_thread(target, view_thread_of(thread));
    target_sort_threads(target);
}
