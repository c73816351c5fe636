/* Prints expressions with the values that the compiler gives them, then waits to be inspected. */
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include "ready.h"

enum colour {
    RED,
    GREEN = 5,
    BLUE = -2
};

typedef struct node {
    int id;
    const char *label;
    struct node *next;
    union {
        float weight;
        uint32_t raw;
    };
    unsigned small : 3;
    int negative : 5;
} node_t;

struct opaque;
extern struct opaque *hidden;
extern int shared_total;
int other_twin(void);

node_t last = { 2, "tail", NULL, { 0.25F }, 7, -3 };
node_t first = { 1, "head", &last, { 1.5F }, 1, 9 };
node_t *list = &first;
int primes[6] = { 2, 3, 5, 7, 11, 13 };
short grid[2][3] = { { 1, 2, 3 }, { 4, 5, 6 } };
int *cursor = &primes[2];
char word[8] = "hello";
char roomy[8192] = "short";
unsigned char byte = 200;
signed char tiny = -100;
unsigned big = 4000000000U;
long long huge = INT64_MIN;
double ratio = 2.5;
bool flag = true;
enum colour paint = GREEN;
node_t *nothing;
static int twin = 1;
__thread int per_thread = 10;

#define SHOW(expression) printf("%s\t%lld\n", #expression, (long long)(expression))
#define SHOW_REAL(expression) printf("%s\t%.17g\n", #expression, (double)(expression))

#pragma GCC diagnostic ignored "-Wsign-compare"
#pragma GCC diagnostic ignored "-Wparentheses"

/* NOLINTBEGIN: these are odd on purpose. */
static void show_all(void)
{
    SHOW(list->next->id + first.id);
    SHOW((*list).next[0].negative);
    SHOW(last.small - 8);
    SHOW(first.raw);
    SHOW(grid[1][2] * **grid);
    SHOW(2 [primes]);
    SHOW(*(cursor + 2) - cursor[-1]);
    SHOW(&primes[5] - cursor);
    SHOW(cursor > primes);
    SHOW((char *)(&primes + 1) - (char *)primes);
    SHOW((*(short(*)[3])grid)[1]);
    SHOW((size_t)&((struct node *)0)->next);
    SHOW(((node_t *)list)->label[1]);
    SHOW(sizeof grid + sizeof grid[0] + sizeof(node_t) + sizeof(struct node *));
    SHOW(sizeof(unsigned long int) + sizeof(long double) + sizeof(int[4]) + sizeof "abc");
    SHOW(sizeof(byte + byte));
    SHOW(byte + byte);
    SHOW(~byte);
    SHOW(tiny / 7 * 100 + tiny % 7);
    SHOW(-1 < big);
    SHOW(-1L < big);
    SHOW(big + big);
    SHOW(-big);
    SHOW(tiny >> 2);
    SHOW(big >> 31 << 4 | 1 ^ 3 & 2);
    SHOW((unsigned char)tiny + (signed char)byte);
    SHOW((int)-ratio);
    SHOW((bool)0.5 + (bool)256);
    SHOW(huge + 1);
    SHOW(0xffffffff + 1);
    SHOW(4294967295 + 1);
    SHOW(010 + 0x1F + 0b11 + 1ul + 'a' + '\n' + '\x41' + '\101');
    SHOW(RED - 1 + BLUE);
    SHOW(paint == GREEN && flag);
    SHOW(nothing && nothing->id);
    SHOW(!nothing || nothing->id);
    SHOW(nothing ? nothing->id : flag ? 7 : 8);
    SHOW((flag ? list : 0)->id);
    SHOW(flag ? -1 : big);
    SHOW(1 - 2 - 3 + 100 / 10 / 5);
    SHOW(twin + shared_total);
    SHOW(opterr);
    SHOW(0.0 / 0.0 != 0.0 / 0.0);
    SHOW_REAL(ratio * 3 + first.weight);
    SHOW_REAL(7 / 2 + 7 / 2.0);
    SHOW_REAL(0.1 + 0.2 > 0.2 ? 1e-3 : 0x1p4);
    SHOW_REAL((double)(float)0.1);
    SHOW_REAL((double)big);
}
/* NOLINTEND */

static pthread_barrier_t started;

static __attribute__((noinline)) void wait_here(int depth, int count)
{
    static int calls;
    typedef unsigned char cell;
    enum {
        LOCAL_LIMIT = 42
    };
    volatile cell cells[count];
    int twin = depth * 100 + LOCAL_LIMIT;
    cells[count - 1] = (cell)twin;
    __atomic_add_fetch(&calls, 1, __ATOMIC_RELAXED);
    if (depth > 0) {
        wait_here(depth - 1, count);
        return;
    }
    pthread_barrier_wait(&started);
    for (;;)
        pause();
}

static void *second_thread(void *unused)
{
    per_thread = 20;
    wait_here(1, 5);
    return unused;
}

int main(void)
{
    pthread_t thread;
    opterr = 7;
    show_all();
    pthread_barrier_init(&started, NULL, 2);
    pthread_create(&thread, NULL, second_thread, NULL);
    pthread_barrier_wait(&started);
    announce_ready();
    return getchar() == 'a' ? (abort(), 1) : other_twin() + !hidden;
}
