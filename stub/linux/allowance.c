#include "stub/linux/allowance.h"

#include <linux/capability.h>

#include "stub/linux/procfs.h"

/* From a line such as "Max locked memory   8388608   unlimited   bytes". */
static uint64_t soft_limit(const char *limits, const char *title)
{
    const char *line = strstr(limits, title), *start = line ? line + strlen(title) : "";
    char *end;
    uint64_t limit = strtoull(start, &end, 10);
    return end == start ? UINT64_MAX : limit;
}

static void narrow(struct allowance *allowance, const char *name, uint64_t limit, uint64_t used)
{
    uint64_t left = limit - MIN(limit, used);
    if (limit != UINT64_MAX && left < allowance->size)
        *allowance = (struct allowance){ left, name };
}

struct allowance allowance_of(pid_t tid, bool may_lock_all)
{
    struct allowance allowance = { UINT64_MAX, "" };
    struct procfs_status status;
    AUTO_BUFFER struct buffer limits = { 0 };
    if (!procfs_read_status(tid, &status) || error_discard(procfs_read(tid, "limits", &limits)))
        return allowance;
    narrow(&allowance, "RLIMIT_AS", soft_limit(buffer_text(&limits), "Max address space"),
           status.mapped_size);

    /* One that is larger than the limit can lock only its new mappings. */
    uint64_t lockable = soft_limit(buffer_text(&limits), "Max locked memory");
    uint64_t locked = status.mapped_size <= lockable ? status.mapped_size : status.locked_size;
    bool locks_all = may_lock_all || status.locked_size > status.mapped_size / 2;
    if (locks_all && locked && !(status.effective_capabilities >> CAP_IPC_LOCK & 1))
        narrow(&allowance, "RLIMIT_MEMLOCK", lockable, locked);
    return allowance;
}
