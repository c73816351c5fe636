/* For each line of input, passes values of many shapes through inspect() and reply(), and spoils
 * them straight afterwards. It then says how often it has had to sleep meanwhile. */
#define _GNU_SOURCE 1
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "ready.h"

enum {
    ROUNDS = 12
};

struct user {
    char name[12];
    int id;
    const char *motto;
};

struct pair {
    long count;
    const char *label;
};

struct request {
    char padding[300];
    struct user *user;
    unsigned urgent : 1;
    int level : 5;
    double price;
    short codes[4];
    struct pair extra;
    struct request *next;
};

struct wide {
    long numbers[6];
};

long total;
struct user *owner;
static volatile long sink;

__attribute__((noinline)) void use(const void *pointer)
{
    __asm__ volatile("" : : "r"(pointer) : "memory");
}

__attribute__((noinline)) long inspect(struct request *req, int turn, const char *path,
                                       struct pair pair, double weight)
{
    struct wide local = { { turn, 2, 3, 4, 5, -turn } };
    use(&local);
    use(req); /* inspected */
    sink = turn + pair.count + (long)weight;
    use(path);
    use(pair.label);
    use(req);
    sink = turn;
    return local.numbers[5];
}

__attribute__((noinline)) struct pair reply(long count, struct wide wide, struct request *req,
                                            struct pair pair)
{
    use(&wide);
    use(pair.label);
    req->user->motto = "replied";
    req->codes[0] = (short)count;
    return (struct pair){ count + wide.numbers[1], owner->motto };
}

static void go_round(int turn)
{
    static struct {
        struct user user;
        struct request first, second;
        char path[16], motto[16], label[16];
    } all;
    static long (*volatile inspector)(struct request *, int, const char *, struct pair, double) =
        inspect;
    static struct pair (*volatile replier)(long, struct wide, struct request *, struct pair) =
        reply;
    snprintf(all.path, sizeof all.path, "/page/%d", turn % 3);
    snprintf(all.motto, sizeof all.motto, "motto %d", turn);
    snprintf(all.label, sizeof all.label, "label %d", turn);
    all.user = (struct user){ "ada", 100 + turn, all.motto };
    all.second = (struct request){ .user = &all.user, .price = -turn };
    all.first = (struct request){ "",
                                  &all.user,
                                  turn & 1,
                                  3 - turn,
                                  turn * 1.5,
                                  { 1, turn, 3, 4 },
                                  { turn, all.label },
                                  turn % 4 ? &all.second : NULL };
    owner = &all.user;
    total = turn * 1000;
    inspector(&all.first, turn, all.path, (struct pair){ -turn, all.label }, turn / 4.0);
    replier(turn, (struct wide){ { 0, turn } }, &all.first, (struct pair){ 1, all.label });
    memset(&all, 0x55, sizeof all);
    total = -1;
    use(&all);
}

static long sleeps(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

int main(void)
{
    go_round(0);
    announce_ready();
    for (char line[8]; fgets(line, sizeof line, stdin);) {
        long before = sleeps();
        for (int turn = 0; turn < ROUNDS; turn++)
            go_round(turn);
        printf("slept %ld of %d\n", sleeps() - before, ROUNDS);
        fflush(stdout);
    }
    return 0;
}
