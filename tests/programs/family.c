/* A program with a child, a terminal and a thread. Its first argument says which it uses. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

char large[50000];

__attribute__((noinline)) static int report(const char *who, int number)
{
    printf("%s %d\n", who, number); /* in report */
    fflush(stdout);
    return number;
}

static int have_child(int waits)
{
    int status = 0;
    if (fork() == 0)
        exit(report("child", 7));
    if (waits)
        wait(&status);
    return report("parent", WEXITSTATUS(status) + 1);
}

static void *read_line(void *line)
{
    return fgets(line, 100, stdin);
}

static int tracer(void)
{
    char line[100];
    int pid = -1;
    for (FILE *status = fopen("/proc/self/status", "r"); fgets(line, sizeof line, status);)
        sscanf(line, "TracerPid: %d", &pid);
    return pid;
}

int main(int argc, char **argv)
{
    char line[100] = "";
    pthread_t thread;
    if (argc < 2 || !strcmp(argv[1], "fork"))
        return have_child(argc < 3);
    if (!strcmp(argv[1], "tracer"))
        return report("tracer", tracer());
    report("terminal", isatty(STDIN_FILENO));
    pthread_create(&thread, NULL, read_line, line);
    pthread_join(thread, NULL);
    report("read", atoi(line));
    if (!strcmp(argv[1], "wait"))
        pause();
    return 0;
}
