/* requests THREADS: a service whose threads each handle a request of their own. For each line
 *   mark            it handles one for user 7, with the size -1: all that the conditions accept
 *   time SECONDS    each thread handles requests for that long
 *   count CALLS     or that many
 * and it prints how many were handled, and the processor's or the clock's time for each. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MAX_THREADS = 64
};

struct user {
    long id;
};

struct request {
    struct user *user;
    long total;
};

struct turn {
    double seconds, processor_seconds;
    long calls;
};

__attribute__((noipa)) long handle(struct request *req, long size, int flags, const char *path)
{
    req->total += size * flags;
    return req->total + *path;
}

static double now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void handle_many(long user, long size, long calls)
{
    struct request *req = calloc(1, 128);
    char *path = strdup("/index.html");
    req->user = calloc(1, 128);
    req->user->id = user;
    for (long i = 0; i < calls; i++)
        handle(req, size, 3, path);
    free(req->user);
    free(req);
    free(path);
}

static void *serve(void *argument)
{
    struct turn *turn = argument;
    double start = now(CLOCK_MONOTONIC), used = now(CLOCK_THREAD_CPUTIME_ID);
    handle_many(1, 512, turn->calls);
    while (now(CLOCK_MONOTONIC) - start < turn->seconds) {
        long more = turn->calls / 4 + 100;
        handle_many(1, 512, more);
        turn->calls += more;
    }
    turn->seconds = now(CLOCK_MONOTONIC) - start;
    turn->processor_seconds = now(CLOCK_THREAD_CPUTIME_ID) - used;
    return NULL;
}

static void serve_in_threads(long count, struct turn each)
{
    pthread_t threads[MAX_THREADS];
    struct turn turns[MAX_THREADS], all = { 0 };
    for (long i = 0; i < count; i++) {
        turns[i] = each;
        pthread_create(&threads[i], NULL, serve, &turns[i]);
    }
    for (long i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        all.calls += turns[i].calls;
        all.seconds += turns[i].seconds;
        all.processor_seconds += turns[i].processor_seconds;
    }
    printf("calls %ld clock %g processor %g\n", all.calls, all.seconds / (double)all.calls,
           all.processor_seconds / (double)all.calls);
}

int main(int argc, char **argv)
{
    long threads = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (threads < 1 || threads > MAX_THREADS)
        return 2;
    setlinebuf(stdout);
    puts("ready");
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        double number = strtod(line + strcspn(line, " "), NULL);
        if (*line == 'm') {
            handle_many(7, -1, 1);
            puts("marked");
        } else if (*line == 't') {
            serve_in_threads(threads, (struct turn){ .seconds = number });
        } else {
            serve_in_threads(threads, (struct turn){ .calls = (long)number });
        }
    }
    return 0;
}
