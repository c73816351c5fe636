/* Types that few programs have. */
#include "known.h"

struct Pair {
    int first, second;
    int sum()
    {
        return first + second;
    }
};

enum Huge : __int128 {
    Vast = (__int128)1 << 100
};

// known rare: member = 4; nothing = 0x0; half = 1.5; quad = 0.1; huge = Vast; only = "text"
NOINLINE static void rare()
{
    int Pair::*member = &Pair::second;
    int (Pair::*method)() = &Pair::sum;
    decltype(nullptr) nothing = nullptr;
    _Float16 half = 1.5;
    __float128 quad = (__float128)K(1) / 10;
    Huge huge = Vast;
    const char *__restrict only = "text";
    ESCAPE(member), ESCAPE(method), ESCAPE(nothing), ESCAPE(half), ESCAPE(quad), ESCAPE(huge);
    ESCAPE(only);
    KEEP(park());
}

SCENES(rare)
