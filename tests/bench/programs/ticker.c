/* ticker LIBRARY: loads it, and takes a timer's signal every millisecond. It answers each line of
 * input with the longest gap between two of them since the line before. */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <time.h>

static volatile double last, longest;

static void on_tick(int number)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    double now = (double)time.tv_sec + (double)time.tv_nsec / 1e9;
    if (number && last && now - last > longest)
        longest = now - last;
    last = now;
}

int main(int argc, char **argv)
{
    if (argc < 2 || !dlopen(argv[1], RTLD_NOW))
        return 2;
    signal(SIGALRM, on_tick);
    setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 1000 }, { 0, 1000 } }, NULL);
    puts("ready");
    while (fflush(stdout) == 0 && getchar() != EOF) {
        printf("longest stall: %g\n", longest);
        longest = 0;
    }
    return 0;
}
