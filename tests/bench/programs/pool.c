/* pool WORKERS: a server that forks that many workers, and prints their ids. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

__attribute__((noinline)) static void await_request(int ready)
{
    close(ready);
    pause();
    exit(0);
}

int main(int argc, char **argv)
{
    int ready[2];
    if (argc < 2 || pipe(ready) != 0)
        return 2;
    printf("ready");
    for (int left = atoi(argv[1]); left > 0; left--) {
        pid_t worker = fork();
        if (worker == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
            await_request(ready[1]);
        }
        printf(" %d", worker);
    }
    close(ready[1]);
    if (read(ready[0], &(char){ 0 }, 1) == 0)
        puts("");
    fflush(stdout);
    pause();
}
