/* How values and types are written. */
#include <complex.h>
#include <string.h>

#include "known.h"

enum access {
    READ = 1,
    WRITE = 2,
    RUN = 4
};

struct opaque;

static int table[4];
static char letters[5000];

static void shown(void)
{
    enum access both = READ | RUN;       // shown: both = (READ | RUN)
    enum access stray = 9;               // shown: stray = 9
    char quote = '\'';                   // shown: quote = 39 '\''
    int zeros[300] = { 1 };              // shown: zeros = {1, 0 <repeats 299 times>}
    char gap[8] = "a\0b";                // shown: gap = "a\000b"
    char control[] = "a\"\n\033\xff";    // shown: control = "a\"\n\033\xff"
    int *inside = &table[2];             // shown: inside = ADDRESS <table+8>
    const char *none = NULL;             // shown: none = 0x0
    double complex number = 1.5 + 2 * I; // shown: number = 1.5 + 2i
    const char *endless = memset(letters, 'x', sizeof letters - 1);
    park();
    KEEP(both + stray + quote + *zeros + *gap + *control + *inside + *none + *endless + number);
}

void declarators(const char *a,             // type: const char *
                 char *const *b,            // type: char * const *
                 int (*c)[3],               // type: int (*)[3]
                 char *(*d)[2][4],          // type: char *(*)[2][4]
                 int (*e)(long, ...),       // type: int (*)(long, ...)
                 void (*(*f)(void))(short), // type: void (*(*)(void))(short)
                 void (*const g)(void),     // type: void (* const)(void)
                 const struct opaque *h,    // type: const struct opaque *
                 size_t i,                  // type: size_t
                 unsigned long j)           // type: unsigned long
{
    const int k[2] = { 0 }; // type: const int [2]
    KEEP(a && b && c && d && e && f && g && h && i && j && *k);
}

SCENES(shown)
