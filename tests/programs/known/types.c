/* Every kind of type in C. */
#include <complex.h>
#include <stdbool.h>
#include <stdint.h>

#include "known.h"

// known integers: c = 65; sc = -3; uc = 200; s = -300; us = 65535; i = -2147483647
// known integers: u = 4000000000; ll = -9000000000000000000; ull = 18000000000000000000
// known integers: yes = true; no = false; fixed = -77; big = 81985529216486895; kept = 12
NOINLINE static void integers(void)
{
    char c = K('A');
    signed char sc = K(-3);
    unsigned char uc = K(200);
    short s = K(-300);
    unsigned short us = K(65535);
    int i = K(-2147483647);
    unsigned u = K(4000000000U);
    long long ll = K(-9000000000000000000LL);
    unsigned long long ull = K(18000000000000000000ULL);
    bool yes = one, no = !one;
    const int fixed = -77;
    const long long big = 0x0123456789abcdef;
    static int kept = 11;
    kept += one;
    ESCAPE(kept);
    park();
    KEEP(c), KEEP(sc), KEEP(uc), KEEP(s), KEEP(us), KEEP(i), KEEP(u), KEEP(ll >> one);
    KEEP(ull >> one), KEEP(yes), KEEP(no), KEEP(fixed), KEEP(big);
}

// known floats: f = 0.1; d = -2.5e-07; ld = 1234.5; half = 0.5; third = 0.3333333333333333
// known floats: cf.real = 1.5; cf.imag = 2; cd.real = 3; cd.imag = 0.25; cl.imag = 8
NOINLINE static void floats(void)
{
    float f = K(0.1F);
    double d = K(-2.5e-7);
    long double ld = K(1234.5L);
    const float half = 0.5F;
    const double third = 1.0 / 3;
    float complex cf = K(1.5F + 2.0F * I);
    double complex cd = K(3.0 + 0.25 * I);
    long double complex cl = K(7.0L + 8.0L * I);
    park();
    KEEP(f * half), KEEP(d * third), KEEP(ld);
    KEEP(crealf(cf) + cimagf(cf)), KEEP(creal(cd) + cimag(cd)), KEEP(creall(cl) + cimagl(cl));
}

// known wide: huge = -1267650600228229401496703205376; lanes[0] = 1; lanes[3] = 4
// known wide: all = 340282366920938463463374607431768211455; pair[1] = 2.5
NOINLINE static void wide(void)
{
#ifdef __SIZEOF_INT128__
    __int128 huge = K(-((__int128)1 << 100));
    unsigned __int128 all = -(unsigned __int128)one;
#endif
    int lanes __attribute__((vector_size(16))) = { K(1), K(2), K(3), K(4) };
    double pair __attribute__((vector_size(16))) = { K(1.5), K(2.5) };
    park();
#ifdef __SIZEOF_INT128__
    KEEP(huge >> one), KEEP(all >> one);
#endif
    KEEP(lanes[one]), KEEP(pair[one]);
}

enum colour {
    RED,
    GREEN = 5,
    BLUE = -2
};
enum mask {
    LOW = 1,
    HIGH = 0x80000000
};

struct bits {
    unsigned flag : 1;
    int negative : 5;
    unsigned : 3;
    enum colour colour : 4;
    unsigned long long wide : 40;
    bool last : 1;
};

struct __attribute__((packed)) tight {
    char first;
    unsigned across : 29;
    int after : 30;
};

struct record {
    int id;
    struct {
        short x, y;
    } at;
    union {
        uint32_t word;
        uint16_t halves[2];
    };
    char name[8];
    int rest[];
};

// known aggregates: colour = BLUE; odd = 9; mask = HIGH; bits.flag = 1; bits.negative = -11
// known aggregates: bits.colour = BLUE; bits.wide = 733007751850; bits.last = true
// known aggregates: tight.across = 400000001; tight.after = -5; record.id = 7; record.at.y = -2
// known aggregates: record.word = 65538; record.halves[1] = 1; record.name = "seven"
// known aggregates: grid[0][1] = 2; grid[1][2] = 6; full = "abc"; loose.negative = -4
NOINLINE static void aggregates(void)
{
    enum colour colour = K(BLUE), odd = K(9);
    enum mask mask = K((unsigned)HIGH);
    struct bits bits = { one, K(-11), K(BLUE), K(0xaaaaaaaaaaULL), one };
    struct bits loose = { .negative = K(-4) };
    struct tight tight = { 1, K(400000001), K(-5) };
    struct record record = { K(7), { 1, -2 }, { K(0x10002) }, "seven" };
    int grid[2][3] = { { 1, 2, 3 }, { 4, 5, K(6) } };
    char full[3] = "abc";
    ESCAPE(bits), ESCAPE(tight), ESCAPE(record), ESCAPE(grid), ESCAPE(full);
    park();
    KEEP(colour), KEEP(odd), KEEP(mask), KEEP(loose.negative);
}

// known sized: rows = 2; line[0] = 10; line[2] = 12; table[0][2] = 2; table[1][0] = 100
NOINLINE static void sized(int rows, int columns)
{
    int line[columns];
    long table[rows][columns];
    for (int i = 0; i < rows * columns; i++) {
        line[i % columns] = 10 + i % columns;
        table[i / columns][i % columns] = 100 * (i / columns) + i % columns;
    }
    ESCAPE(line[0]), ESCAPE(table[0][0]);
    park();
    KEEP(rows), KEEP(columns), KEEP(line[one]), KEEP(table[one][one]);
}

static void call_sized(void)
{
    sized(K(2), K(3));
    KEEP(0);
}

static const char *volatile greeting = "héllo";
static void (*volatile callback)(void) = call_sized;

// known pointers: text = "héllo"; literal = "fixed"; call = <call_sized>; null = 0x0
// known pointers: wild = 0x10; own = 21
NOINLINE static void pointers(void)
{
    static __thread int own = 20;
    const char *text = greeting;
    const char *literal = "fixed";
    void (*call)(void) = callback;
    void *null = (void *)nowhere;
    const char *wild = (const char *)(uintptr_t)K(16);
    own += one;
    ESCAPE(own);
    park();
    KEEP(text), KEEP(literal), KEEP(call), KEEP(null), KEEP(wild);
}

SCENES(integers, floats, wide, aggregates, call_sized, pointers)
