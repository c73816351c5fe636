/* For each line of input, does what it names and says "did". */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ready.h"

#define KEPT __attribute__((noipa))

/* What <sys/sdt.h> would make of a static probe with a semaphore and four arguments. */
__attribute__((section(".probes"))) volatile unsigned short shop_sold_semaphore;
#define MARK_SOLD(count, item, place)                                                     \
    __asm__ volatile("990: nop\n.pushsection .note.stapsdt, \"?\", \"note\"\n.balign 4\n" \
                     ".4byte 992f-991f, 994f-993f, 3\n991: .asciz \"stapsdt\"\n"          \
                     "992: .balign 4\n993: .dc.a 990b, 0, shop_sold_semaphore\n"          \
                     ".asciz \"shop\", \"item__sold\", \"-4@%0 8@%1 -2@%2 -4@%3\"\n"      \
                     "994: .balign 4\n.popsection"                                        \
                     :                                                                    \
                     : "r"(count), "r"(item), "m"(place), "n"(-5))

volatile long level = 10;
volatile double ratio = 1;
volatile int sink;

KEPT long handle_get(long size, const char *path)
{
    sink += path[1];
    return size * 2;
}

KEPT long handle_put(long size, const char *path)
{
    sink -= path[1];
    return size + sink * 0;
}

static inline __attribute__((always_inline)) void handle_inlined(long size)
{
    sink ^= (int)size;
}

KEPT void sell(int count, const char *item, short *shelves)
{
    if (shop_sold_semaphore)
        MARK_SOLD(count, item, shelves[1]);
    sink += count + item[0];
}

KEPT void *raise_level(void *times)
{
    for (long i = 0; i < (long)times; i++)
        level += 3;
    return NULL;
}

static void serve(void)
{
    for (long size = -1; size < 8; size++) {
        char *path = strdup(size % 3 ? "/a" : "/b"); /* Equal texts in different places. */
        handle_get(size, path);
    }
    handle_put(100, "/c");
    handle_inlined(sink);
}

int main(void)
{
    announce_ready();
    for (char line[32]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        pthread_t thread;
        if (line[0] == 's')
            serve();
        if (line[0] == 'm')
            sell(-3, "pear", (short[]){ 1, -2 });
        if (line[0] == 'r' && !pthread_create(&thread, NULL, raise_level, (void *)atol(line + 1)))
            pthread_join(thread, NULL);
        if (line[0] == 'f' && fork() > 0) /* The child takes over. */
            return wait(NULL) < 0;
        if (line[0] == 'h')
            ratio /= 2;
        for (int i = 0; line[0] == 't' && i < 3; i++) { /* By turns. */
            level++;
            ratio++;
        }
        if (line[0] == 'k' && getrandom((void *)&level, 1, 0) == 1)
            level = -1;
        for (long i = 0; line[0] == 'b' && i < 3000000; i++)
            handle_get(i, "/a");
        printf("did %d\n", shop_sold_semaphore);
    }
}
