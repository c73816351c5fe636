#include "stub/linux/interruption.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "arch/blocking.h"
#include "stub/linux/procfs.h"

bool interruption_find(pid_t tid, int fd, const struct sleeper *seen, struct syscall_return *found)
{
    return host_read_syscall(tid, fd, found) &&
           (found->is_certain || (seen && !memcmp(&seen->call, &found->call, sizeof seen->call)));
}

static bool is_open(pid_t tid, uint64_t descriptor)
{
    char name[sizeof "fd/" + 20];
    snprintf(name, sizeof name, "fd/%d", (int)descriptor);
    AUTO_CLOSE int place = procfs_open(tid, name, O_PATH | O_NOFOLLOW);
    return place >= 0 || errno != ENOENT;
}

bool interruption_undo(pid_t tid, const struct syscall_return *found)
{
    if (found->result != -EINTR)
        return false;
    const struct blocking_call *row = blocking_call_of(found->arch, &found->call);
    if (row && (row->effect == STOP_FAILS_PAST_CURE ||
                (row->takes_descriptor && !is_open(tid, found->call.arguments[0]))))
        return false;
    host_restart_syscall(tid, &found->call);
    return true;
}

void interruption_begin_sleep_anew(pid_t tid, int fd)
{
    struct syscall_return found;
    if (host_read_syscall(tid, fd, &found) && found.result == -ERESTART_RESTARTBLOCK)
        host_restart_syscall(tid, &found.call);
}
