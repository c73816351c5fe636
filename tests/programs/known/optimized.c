/* What optimisers do to variables. */
#include "known.h"

/* Arguments that are dead by the time of the call, through three callers. */

// known innermost: dead = 43; real = 2.5; small = -7
NOINLINE int innermost(int dead, double real, signed char small)
{
    KEEP(dead), KEEP(real), KEEP(small);
    return park() + 1;
}

// known middle: passed = 42; doubled = 84
NOINLINE int middle(int passed)
{
    int doubled = 2 * passed;
    (void)doubled;
    return innermost(passed + 1, 2.5, -7) + 1;
}

// known outermost: first = 40; second = 1000
NOINLINE int outermost(int first, long second)
{
    KEEP(second);
    return middle(first + 2) + 1;
}

static void entry_values(void)
{
    int held = K(40);
    KEEP(outermost(held, 1000) + held);
}

/* An entry value in an inlined function is found in the caller of its host. */

// known guest: number = 31
INLINE int guest(int number)
{
    KEEP(number);
    return park() + 1;
}

NOINLINE int host(int number)
{
    int other = K(99);
    return guest(number) * other;
}

static void inlined_entry_value(void)
{
    int held = K(31);
    KEEP(host(held) + held);
}

/* The call site of `jumper` says 5, but `jumped_to` was given 6. */

// known jumped_to: number = 6
NOINLINE int jumped_to(int number)
{
    KEEP(number);
    return park() + 1;
}

// known jumper: number = 5; local = 77
NOINLINE int jumper(int number)
{
    volatile int local = 77;
    return jumped_to(number + local - 76);
}

static void tail_call(void)
{
    KEEP(jumper(5));
}

/* `ping` is called with 2, and calls itself through `pong` without a trace. */

NOINLINE int pong(int left);

// known ping: left = 0
NOINLINE int ping(int left)
{
    if (left > 0)
        return pong(left - one);
    return park() + 1;
}

NOINLINE int pong(int left)
{
    KEEP(left);
    return ping(left);
}

static void tail_cycle(void)
{
    KEEP(ping(2));
}

/* The same through a pointer. */

static int (*volatile next_step)(int);

// known stepper: left = 0
NOINLINE int stepper(int left)
{
    if (left > 0)
        return next_step(left - 1);
    return park() + 1;
}

static void indirect_cycle(void)
{
    next_step = stepper;
    KEEP(stepper(3));
}

/* Two ways lead to `merged`, with different arguments. */

// known merged: number = 21
NOINLINE int merged(int number)
{
    KEEP(number);
    return park() + 1;
}

NOINLINE int by_left(int number)
{
    return merged(number + 10);
}

NOINLINE int by_right(int number)
{
    return merged(number + 20);
}

NOINLINE int choose(int number)
{
    return one ? by_right(number) : by_left(number);
}

static void two_ways(void)
{
    KEEP(choose(1));
}

/* Objects that have no address, and pointers to them. */

struct pair {
    int left, right;
};

// known through: number^ = 8; pair^.left = 3; pair^.right = 4; field^ = 4; twice^^ = 8
INLINE int through(const int *number, const struct pair *pair, const int *field, const int **twice)
{
    int result = park();
    return result + *number * pair->left + *field * **twice;
}

// known scattered: number = 8; pair.left = 3; pair.right = 4; partly.left = 5; partly.right = 6
// known scattered: list[0] = 1; list[1] = 9; list[2] = 3; pointer^ = 8
NOINLINE static void scattered(void)
{
    int number = K(8);
    struct pair pair = { K(3), K(4) }, partly = { K(5), K(6) };
    int list[3] = { 1, K(9), 3 };
    const int *pointer = &number;
    KEEP(partly.right);
    KEEP(through(&number, &pair, &pair.right, &pointer) + partly.left + list[1]);
}

/* Parameters that a clone does not take. */

// known cloned: used = 3; unused = 19; fixed = 64
NOINLINE static int cloned(int used, int unused, int fixed)
{
    (void)unused;
    return park() + used * fixed;
}

static void clones(void)
{
    int unused = K(19);
    KEEP(cloned(K(3), unused, 64) + unused);
    KEEP(cloned(K(4), 20, 64));
}

/* Values that exist only as arithmetic on others. */

// known derived: base = -20; sum = -13; quotient = -6; shifted = -5; widened = -20; real = -10
// known derived: remainder = 1; smaller = -20; is_negative = 1; byte = 236; product = -85899345920
NOINLINE int derived(int base)
{
    __attribute__((unused)) int sum = base + 7, quotient = base / 3, shifted = base >> 2;
    __attribute__((unused)) int smaller = base < 4 ? base : 4, is_negative = base < 0;
    __attribute__((unused)) unsigned remainder = (unsigned)base % 5;
    __attribute__((unused)) unsigned char byte = base;
    __attribute__((unused)) long long widened = base, product = base * 0x100000000LL;
    __attribute__((unused)) double real = base * 0.5;
    return park() * base;
}

static void arithmetic(void)
{
    KEEP(derived(K(-20)));
}

/* A frame that a signal interrupts keeps every register; one that calls it keeps some. */

// known faulting: a = 1; b = 2; x = 0.75; y = 1.5
NOINLINE static int faulting(int a, int b, double x, float y)
{
    *nowhere = a;
    return a * one + b + (int)(x * one + y);
}

// known around_fault: first = 11; second = 12; third = 13; ratio = 4.5
NOINLINE int around_fault(int first, int second, int third, double ratio)
{
    return faulting(K(1), K(2), K(0.75), K(1.5F)) * first + second * third + (int)(ratio * one);
}

static void fault(void)
{
    KEEP(around_fault(K(11), K(12), K(13), K(4.5)));
}

/* The result of a call replaces its argument, in the same register. */

NOINLINE double slow_half(double number)
{
    return number / 2 + park();
}

// known replaced: number = 9
NOINLINE double replaced(double number)
{
    number = slow_half(number);
    return number * number;
}

static void same_register(void)
{
    KEEP(replaced(K(9.0)));
}

// known many: a = 1; f = 6; g = 7; i = 9; j = 10; pair.right = 12
NOINLINE int many(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j,
                  struct pair pair)
{
    return park() + a + b + c + d + e + f + g + h + i + j + pair.left * pair.right;
}

static void stack_arguments(void)
{
    KEEP(many(K(1), 2, 3, 4, 5, K(6), K(7), 8, K(9), K(10), (struct pair){ K(11), K(12) }));
}

SCENES(entry_values, inlined_entry_value, tail_call, tail_cycle, indirect_cycle, two_ways,
       scattered, clones, arithmetic, fault, same_register, stack_arguments)
