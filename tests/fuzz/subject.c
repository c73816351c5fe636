/* What the fuzzers look at: one name of each kind, a jump table and a static probe. It is never
 * run. */
enum color {
    RED = -1,
    BLUE = 5
};

typedef struct node {
    struct node *next;
    int low : 3;
    unsigned long wide : 40;
    union {
        float real;
        unsigned char raw[4];
    };
    char tail[];
} node_t;

node_t n, *p;
enum color e;
char s[8], *t;
short m[2][3];
void *v;
struct opaque *o;
_Bool b;
double d;
long double ld;
_Complex double z;
__int128 big;
int lanes __attribute__((vector_size(16)));
int (*fp)(int);
static unsigned long u;
__thread int tls;

long f(int i, const node_t *q)
{
    int sized[i];
    sized[0] = q->low;
    return (long)(u += (unsigned)sized[0]);
}

int choose(int i)
{
    __asm__(
        "1: nop\n"
        ".pushsection .note.stapsdt, \"\", %%note\n"
        ".4byte 8, 3f - 2f, 3\n"
        ".asciz \"stapsdt\"\n"
        "2: .8byte 1b, 0, 0\n"
        ".asciz \"subject\", \"choice\", \"-4@-8(%%rbp,%%rax,2) 8@[sp, 16] 8f@4+d(%%rip) 1@$5\"\n"
        "3: .balign 4\n"
        ".popsection"
        :);
    switch (i) {
    case 0:
        return b;
    case 1:
        return e;
    case 2:
        return n.low;
    case 3:
        return s[1];
    case 4:
        return m[1][2];
    case 5:
        return (int)u;
    default:
        return -1;
    }
}
