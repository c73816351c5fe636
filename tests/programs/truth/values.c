/* C's names, values that optimisation moves or removes, and results. */
#include "truth.h"

int level = -1, later = -2, shade = -3, hidden = -4;
static int twin = 1;
_Thread_local int per_thread = 17;
extern int elsewhere;
int other_twin(void);

struct level {
    int x, y;
    unsigned low : 3;
    signed high : 5;
    union {
        short half;
        unsigned char bytes[2];
    };
};

NOINLINE static void scopes(int hidden)
{
    SHOW(level), SHOW(later), SHOW(hidden), SHOW(twin), SHOW(elsewhere), SHOW(per_thread);
    int later = K(2);
    SHOW(later), SHOW(sizeof(struct level));
    {
        SHOW(later);
        long later = K(3);
        enum {
            shade = 30
        };
        static int twin = 4;
        twin += one;
        SHOW(later), SHOW(shade + 0), SHOW(twin);
#ifndef __clang__ /* It leaves no record. */
        extern int hidden;
        SHOW(hidden);
#endif
    }
    typedef short level;
    for (int twin = K(5); twin < 7; twin++)
        SHOW(twin), DOUBT((level)(65536 + twin)), SHOW(later);
    DOUBT(twin), DOUBT(shade);
}

INLINE void inlined(int number, const struct level *point)
{
    int twice = 2 * number;
    DEAD(number), DEAD(twice), DEAD(point->y), DEAD(point->high);
}

NOINLINE void forgetful(int first, long second, double third, unsigned char fourth)
{
    struct level point = { first, first + 1, 5, -7, { 0x102 } };
    int quotient = first / 4, shifted = first >> 1, is_less = first < fourth;
    long wide = second * 3 - first;
    SHOW(first), SHOW(third);
    DEAD(first), DEAD(second), DEAD(third), DEAD(fourth), DEAD(point.x), DEAD(point.bytes[1]);
    DEAD(quotient), DEAD(shifted), DEAD(is_less), DEAD(wide), DEAD(point.low);
    inlined(first - 3, &point);
    SHOW_AS("1", 1);
}

INLINE void through_inline(int number)
{
    forgetful(number + 1, -number, 0.5, 9);
    DEAD(number);
}

NOINLINE void relay(int number)
{
    through_inline(number * 2);
    forgetful(number, 1L << 40, -2.25, 200);
    DEAD(number);
}

NOINLINE static void loops(int count)
{
    int squares[count], sum = 0;
    for (int i = 0; i < count; i++) {
        sum += squares[i] = i * i;
        SHOW(i);
        SHOW(sum), SHOW(squares[i]), SHOW(sizeof squares);
    }
}

struct mixed {
    float ratio;
    char letter;
    double half;
};

NOINLINE struct mixed mix(int number)
{
    return (struct mixed){ number / 4.0F, 'x', number / 2.0 };
}

NOINLINE static long wide(int number)
{
    return -(1L << 40) * number * one;
}

NOINLINE static signed char narrow(int number)
{
    return (signed char)(number * one);
}

NOINLINE static int constant(int number)
{
    one = number;
    return 7;
}

int main(void)
{
    scopes(K(6));
    relay(-21);
    relay(50);
    loops(K(3));
    RETURNS(mix, (K(5)), .half);
    RETURNS(wide, (K(5)), );
    RETURNS(narrow, (K(200)), );
    RETURNS(constant, (K(1)), );
    SHOW(twin), SHOW_AS("'other.c'::twin", other_twin());
    twin++;
    return 0;
}
