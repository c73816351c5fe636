/* Arguments that a function copies to its own frame, or to a sanitizer's; and one whose register is
 * cut down to one field. */
#include <stdbool.h>

#define KEPT __attribute__((noinline))

#ifdef __x86_64__
#define MS_ABI __attribute__((ms_abi))
#else
#define MS_ABI
#endif

struct point {
    int x, y, z;
};

struct small {
    bool flag;
    short count;
};

volatile int six = 6;
volatile double total;

static void ignore(void *pointer)
{
    (void)pointer;
}

void (*volatile escape)(void *) = ignore;

KEPT int area(struct point corner)
{
    escape(&corner);
    return corner.x * corner.y;
}

KEPT void scheduled(struct small first, signed char late)
{
    total = first.count;
    total = first.flag;
    escape(&late);
}

KEPT MS_ABI int foreign(int left, int right)
{
    return left + right;
}

KEPT void narrow(struct small both)
{
    total += both.count;
    escape(0); /* narrowed */
    total += both.flag;
}

int main(void)
{
    struct small small = { six, (short)six };
    total = area((struct point){ six, 7, 8 }) + foreign(six, six + 1);
    scheduled(small, (signed char)six);
    narrow(small);
}
