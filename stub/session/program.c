#include "stub/session/program.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "arch/signal_cause.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "dwarf/core/core.h"
#include "stub/linux/perf_map.h"
#include "stub/linux/refusal.h"
#include "stub/session/records.h"
#include "stub/snapshot/take.h"

static size_t read_memory(struct view *view, uint64_t address, void *bytes, size_t size)
{
    struct program *program = CONTAINER_OF(view, struct program, own_view);
    bool is_live = false;
    address = arch_untag(view->arch, address);
    size = program->record ? records_read(program, address, bytes, size, &is_live)
                           : snapshot_read(&program->snapshot, address, bytes, size, &is_live);
    view->live_reads += is_live;
    return size;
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
    pid_t tid = CONTAINER_OF(source, struct program, source)->snapshot.live_tid;
    AUTO_FREE char *name =
        xasprintf("map_files/%jx-%jx", (uintmax_t)region->start, (uintmax_t)region->end);
    int fd = open_regular(tid, name, 0);
    return fd >= 0 ? fd : open_regular(tid, "exe", region->inode);
}

static void read_perf_map(struct module_source *source, uint64_t offset, struct buffer *out)
{
    perf_map_read(CONTAINER_OF(source, struct program, source)->pid, offset, out);
}

struct program *program_new(struct session *session, pid_t pid, enum program_state state)
{
    struct program *program = NEW(struct program);
    *program = (struct program){
        .session = session,
        .pid = pid,
        .state = state,
        .view = &program->own_view,
        .snapshot = snapshot_empty(pid),
        .own_view.read = read_memory,
        .source = { .view = &program->own_view,
                    .root_fd = -1,
                    .open_region = open_region,
                    .read_perf_map = read_perf_map },
    };
    if (state != PROGRAM_CORE)
        program->modules = modules_new(&program->source, session->files);
    evaluator_init(&program->evaluator, program->view, program->modules);
    DL_APPEND(session->programs, program);
    return program;
}

void program_free(struct program *program)
{
    DL_DELETE(program->session->programs, program);
    evaluator_free(&program->evaluator);
    if (program->core)
        core_free(program->core);
    else
        modules_free(program->modules);
    snapshot_free(&program->snapshot);
    cleanup_close(&program->source.root_fd);
    buffer_free(&program->auxv);
    free(program);
}

static size_t read_view(void *view, uint64_t address, void *bytes, size_t size)
{
    return ((struct view *)view)->read(view, address, bytes, size);
}

/* The kernel repeats the signal for every thread, and names none but the main one. */
static struct snapshot_thread thread_of_core(struct program *program,
                                             const struct core_thread *from, bool has_dumped)
{
    const struct core_notes *notes = &program->core->notes;
    const char *name = from->tid == program->pid && notes->command[0] ? notes->command : from->name;
    struct snapshot_thread thread = {
        .tid = from->tid,
        .inner_tid = from->inner_tid,
        .thread_pointer = from->thread_pointer,
        .name = name ? xstrdup(name) : NULL,
        .unavailable = from->unavailable,
        .signal = has_dumped ? from->signal : 0,
        .activity = from->activity,
    };
    if (from->registers.layout)
        thread.registers = regfile_copy(&from->registers);
    if (thread.signal && from->signal_info)
        thread.signal_info = xmemdup(from->signal_info, SIGNAL_INFO_SIZE, SIGNAL_INFO_SIZE);
    if (!notes->saved_version && thread.registers.layout) {
        activity_find_call(&thread.activity, &thread.registers, read_view, program->view);
        activity_copy_futex(&thread.activity, notes->arch, read_view, program->view);
    }
    return thread;
}

struct error *program_open_core(struct session *session, const char *path, const char *executable,
                                struct program **opened)
{
    struct core *core;
    TRY(core_open(path, executable, session->files, &core));
    struct core_thread *dumper = ARRAY_AT(struct core_thread, &core->notes.threads, 0);
    pid_t pid = core->notes.pid ? core->notes.pid : dumper->tid;
    struct program *program = *opened = program_new(session, pid, PROGRAM_CORE);
    program->core = core;
    program->view = &core->view;
    program->modules = core->modules;

    ARRAY_EACH(struct core_thread, from, &core->notes.threads) {
        struct snapshot_thread thread = thread_of_core(program, from, from == dumper);
        utarray_push_back(&program->snapshot.threads, &thread);
    }
    snapshot_sort_threads(&program->snapshot);
    return NULL;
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

void program_match_modules(struct program *program)
{
    const struct snapshot *snapshot = &program->snapshot;
    program->view->arch = snapshot->arch;
    buffer_truncate(&program->auxv, 0);
    buffer_add(&program->auxv, snapshot->auxv.data, snapshot->auxv.size);
    program->view->auxv = program->auxv.data;
    program->view->auxv_size = program->auxv.size;
    int root_fd = procfs_open(snapshot->live_tid, "root", O_PATH | O_DIRECTORY);
    if (root_fd >= 0) { /* Else the process has gone, and the old one is all there is. */
        cleanup_close(&program->source.root_fd);
        program->source.root_fd = root_fd;
    }
    AUTO_FREE char *root = procfs_read_link(snapshot->live_tid, "root");
    AUTO_ARENA struct arena paths = { 0 };
    AUTO_ARRAY UT_array regions = ARRAY_OF(struct region);
    ARRAY_EACH(const struct procfs_mapping, mapping, &snapshot->maps.mappings) {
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
    modules_update(program->modules, utarray_front(&regions), utarray_len(&regions),
                   view_auxv_value(program->view, AT_ENTRY));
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
    struct snapshot *snapshot = context;
    if (!snapshot->arch && (snapshot->arch = executable_arch(tid)))
        snapshot->live_tid = tid;
}

void program_open_fleeting_files(struct program *program)
{
    for (size_t i = 0; i < modules_count(program->modules); i++) {
        struct module *module = modules_at(program->modules, i);
        bool is_wanted_vdso = program_is_traced(program) && module_path(module)[0] == '[';
        if (i == 0 || is_wanted_vdso ||
            modules_region_at(program->modules, module_start(module))->is_deleted)
            module_elf(module);
    }
}

struct program *program_open_untraced(struct session *session, pid_t pid)
{
    struct program *program = program_new(session, pid, PROGRAM_UNTRACED);
    struct snapshot *snapshot = &program->snapshot;
    if (error_discard(check_kernel()))
        return program; /* /proc may show another process. The attach will say so. */
    try_thread(snapshot, pid);
    if (!snapshot->arch)
        procfs_each_thread(pid, try_thread, snapshot);
    if (!snapshot->arch || error_discard(snapshot_read_maps(snapshot)))
        return program; /* The attach will say what is wrong. */
    snapshot->memory = memory_reader_open(snapshot->live_tid);
    program_match_modules(program);
    program_open_fleeting_files(program);
    return program;
}

struct error *program_find_process(const struct program *program, struct process **process)
{
    *process = control_find_process(program->session->bridge->control, program->pid);
    if (!*process)
        return error_new(ERROR_NOT_FOUND, "process %d has exited", program->pid);
    if ((*process)->image_id != program->snapshot.image_id)
        return error_new(ERROR_NOT_FOUND, "process %d has called exec, and runs another program",
                         program->pid);
    return NULL;
}

struct process_call {
    struct program *program;
    process_function *function;
    void *argument;
};

static struct error *call_with_process(struct bridge *bridge UNUSED, void *argument)
{
    const struct process_call *call = argument;
    struct process *process;
    TRY(program_find_process(call->program, &process));
    return call->function(process, call->argument);
}

struct error *program_call(struct program *program, process_function *function, void *argument)
{
    return bridge_call(program->session->bridge, call_with_process,
                       &(struct process_call){ program, function, argument });
}

static struct error *bind_snapshot(struct process *process, void *snapshot)
{
    snapshot_bind(snapshot, process);
    return NULL;
}

static void try_maps(void *context, pid_t tid)
{
    struct snapshot *snapshot = context;
    pid_t found = snapshot->live_tid;
    snapshot->live_tid = found ?: tid;
    if (!found && error_discard(snapshot_read_maps(snapshot)))
        snapshot->live_tid = 0;
}

/* The maps are the program's only if its memory is still there after they have been read. */
static struct error *read_untraced_maps(struct snapshot *snapshot)
{
    if (!memory_reader_is_over(snapshot->memory) && error_discard(snapshot_read_maps(snapshot))) {
        snapshot->live_tid = 0;
        procfs_each_thread(snapshot->pid, try_maps, snapshot);
    }
    snapshot_forget_pages(snapshot);
    if (snapshot->live_tid && !memory_reader_is_over(snapshot->memory))
        return NULL;
    snapshot->live_tid = snapshot->pid;
    return error_new(ERROR_NOT_FOUND, "process %d has exited or called exec", snapshot->pid);
}

struct error *program_update(struct program *program)
{
    if (program->state == PROGRAM_PATCHED)
        TRY(read_untraced_maps(&program->snapshot));
    else
        TRY(program_call(program, bind_snapshot, &program->snapshot)
                ?: snapshot_read_maps(&program->snapshot));
    program_match_modules(program);
    return NULL;
}

struct fetch_request {
    struct snapshot_thread *thread;
    unsigned regset;
    uint8_t *image;
};

static struct error *fetch_regset(struct process *process, void *argument)
{
    const struct fetch_request *request = argument;
    struct thread *thread = control_find_thread(process->control, request->thread->tid);
    struct regfile *registers = thread ? thread_registers(thread) : NULL;
    const uint8_t *image = registers && registers->layout == request->thread->registers.layout
                               ? regfile_image(registers, request->regset)
                               : NULL;
    if (!image)
        return error_new(ERROR_NOT_FOUND, "the thread has no such registers");
    memcpy(request->image, image, registers->layout->regsets[request->regset].size);
    if (request->regset == REGSET_GENERAL)
        request->thread->thread_pointer = thread_pointer(thread);
    return NULL;
}

static bool fetch(struct regfile *file, unsigned regset, uint8_t *image)
{
    struct snapshot_thread *thread = CONTAINER_OF(file, struct snapshot_thread, registers);
    return !error_discard(program_call(thread->fetcher, fetch_regset,
                                       &(struct fetch_request){ thread, regset, image }));
}

void program_adopt_thread(struct program *program, struct snapshot_thread *thread)
{
    thread->fetcher = program;
    thread->registers.fetch = fetch;
}

static struct error *list_threads(struct process *process, void *argument)
{
    struct program *program = argument;
    FOR_EACH_THREAD(thread, process)
    {
        struct snapshot_thread listed = { .tid = thread->tid };
        listed.registers.layout = thread->state == THREAD_STOPPED ? process->layout : NULL;
        program_adopt_thread(program, &listed);
        utarray_push_back(&program->snapshot.threads, &listed);
    }
    return NULL;
}

void program_list_threads(struct program *program)
{
    snapshot_clear(&program->snapshot);
    error_free(program_call(program, list_threads, program));
    snapshot_sort_threads(&program->snapshot);
}

struct error *program_find_thread(struct program *program, pid_t tid,
                                  struct snapshot_thread **thread)
{
    const struct snapshot *snapshot = &program->snapshot;
    *thread = tid ? snapshot_find_thread(snapshot, tid) : utarray_front(&snapshot->threads);
    if (*thread)
        return NULL;
    return tid ? error_new(ERROR_NOT_FOUND, "process %d has no thread %d", program->pid, tid)
               : error_new(ERROR_NOT_FOUND, "process %d has exited", program->pid);
}

struct stack *program_stack(struct program *program, struct snapshot_thread *thread)
{
    struct regfile *registers = &thread->registers;
    bool has_registers = registers->layout && regfile_image(registers, REGSET_GENERAL);
    struct stack *stack =
        stack_new(program->view, program->modules,
                  (struct view_thread){ thread->tid, has_registers ? registers : NULL,
                                        thread->thread_pointer, thread->inner_tid });
    if (thread->unavailable)
        stack->end.detail = thread->unavailable;
    return stack;
}

void session_begin_work(struct session *session, bool keeps_target_waiting)
{
    struct worker *worker = session->bridge->worker;
    worker->work.local_only = keeps_target_waiting;
    if ((keeps_target_waiting || session->readings) &&
        !loop_timer_is_running(&session->background_timer))
        loop_start_timer(worker->loop, &session->background_timer, NS_PER_MS);
    for (struct program *program = session->programs; program; program = program->next)
        snapshot_forget_pages(&program->snapshot);
}
