/* Runs its arguments under a seccomp filter that, like a container's default profile, fails the
 * calls that reach beyond the container. With OLD, those that read another process too. */
#include <errno.h>

#include "filters.h"

int main(int argc, char **argv)
{
    static const int refused[] = {
        SYS_bpf,
        SYS_perf_event_open,
        SYS_userfaultfd,
        SYS_mount,
        SYS_setns,
        SYS_unshare,
        SYS_keyctl,
        SYS_reboot,
        SYS_swapon,
        SYS_io_uring_setup,
        SYS_pidfd_getfd,
        SYS_kcmp,
#ifdef OLD
        SYS_process_vm_readv,
        SYS_process_vm_writev,
#endif
    };
    install_filter(refused, sizeof refused / sizeof *refused, SECCOMP_RET_ERRNO | EPERM,
                   SECCOMP_RET_ALLOW);
    if (argc > 1)
        execvp(argv[1], argv + 1);
    return 127;
}
