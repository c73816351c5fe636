/* enter_root DIRECTORY PROGRAM ARGS...: runs PROGRAM with DIRECTORY as its root, /proc and /dev
 * mounted there, and no environment. The mounts go with the process. */
#include <err.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

int main(int count, char **words)
{
    if (count < 3)
        errx(2, "usage: enter_root DIRECTORY PROGRAM ARGS...");
    if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL))
        err(1, "cannot make a mount namespace");
    if (chdir(words[1]) || mount("/proc", "proc", NULL, MS_REC | MS_BIND, NULL) ||
        mount("/dev", "dev", NULL, MS_REC | MS_BIND, NULL) || chroot("."))
        err(1, "cannot enter %s", words[1]);
    execve(words[2], words + 2, (char *[]){ NULL });
    err(1, "cannot run %s", words[2]);
}
