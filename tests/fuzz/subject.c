/* What the fuzzer of C expressions looks at: one name of each kind. It is never run. */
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
