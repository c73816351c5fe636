/* holder TID...: keeps those threads still until its input ends. SIGCONT does not undo that. */
#include <errno.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "ready.h"

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        pid_t tid = (pid_t)strtol(argv[i], NULL, 10);
        if (ptrace(PTRACE_SEIZE, tid, 0, 0) == 0) {
            ptrace(PTRACE_INTERRUPT, tid, 0, 0);
            waitpid(tid, NULL, __WALL);
        } else if (errno != ESRCH) {
            perror(argv[i]);
            return 1;
        }
    }
    announce_ready();
    getchar();
    return 0;
}
