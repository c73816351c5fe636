#include "stub/session/heirs.h"

#include "base/alloc.h"
#include "stub/session/jumps.h"

static uint64_t shared_start(const struct program *program)
{
    return program->jumps->patcher.channel_address + CHANNEL_PRIVATE_SIZE;
}

static bool is_known(const struct program *program, pid_t pid)
{
    const struct program *known;
    DL_SEARCH_SCALAR(program->session->programs, known, pid, pid);
    return known;
}

/* The link is quick to read, and rules out nearly all. */
static bool is_heir(const struct program *program, pid_t pid)
{
    AUTO_FREE char *name = xasprintf("map_files/%jx-%jx", (uintmax_t)shared_start(program),
                                     (uintmax_t)(shared_start(program) + sizeof(struct shared)));
    AUTO_FREE char *link = pid == program->pid ? NULL : procfs_read_link(pid, name);
    AUTO_MAPS struct procfs_maps maps = { 0 };
    if (!link || error_discard(procfs_read_maps(pid, &maps)))
        return false;
    const struct procfs_mapping *mapping = procfs_find_mapping(&maps, shared_start(program));
    return mapping && strstr(mapping->path, CHANNEL_NAME) &&
           mapping->inode == channel_inode(program->jumps->patcher.channel);
}

bool heir_shares_memory(const struct program *program, pid_t pid)
{
    uint32_t own_id = 0;
    AUTO_CLOSE int fd = memory_open(pid);
    memory_read(fd, program->jumps->patcher.channel_address, &own_id, sizeof own_id);
    return own_id;
}

void heirs_list(const struct program *program, UT_array *pids)
{
    if (!program->jumps || !program->jumps->patcher.channel)
        return;
    AUTO_ARRAY UT_array all = procfs_list(0, NULL);
    ARRAY_EACH(const pid_t, pid, &all) {
        if (!is_known(program, *pid) && is_heir(program, *pid) &&
            !heir_shares_memory(program, *pid))
            utarray_push_back(pids, pid);
    }
}

void heirs_find(const struct program *program, pid_t inner_pid, UT_array *pids)
{
    if (program->inner_pid == program->pid && is_heir(program, inner_pid)) {
        utarray_push_back(pids, &inner_pid);
        return;
    }
    AUTO_ARRAY UT_array all = procfs_list(0, NULL);
    ARRAY_EACH(const pid_t, pid, &all) {
        struct procfs_status status;
        if (is_heir(program, *pid) && procfs_read_status(*pid, &status) &&
            status.inner_tid == inner_pid)
            utarray_push_back(pids, pid);
    }
}

void heir_announce(struct program *program, pid_t pid)
{
    if (!is_known(program, pid))
        program->session->ops->forked(program, pid);
}
