/* C++'s rules for names. Each has a global of the same name to be mistaken for it. */
#include "truth.h"

int Size = -1, limit = -2, count = -3, weight = -4, rate = -5, balance = -6, depth = -7, mode = -8,
    outer = -9, kept = -10, rest = -11, side = -12, version = -13, Value = -14, first = -15;

namespace config
{
int limit = 20, only_here = 21;
namespace deep
{
int depth = 22;
NOINLINE void nested()
{
    SHOW(limit), SHOW(depth), SHOW(::depth), SHOW(deep::depth), SHOW(count);
}
} // namespace deep
namespace
{
int mode = K(23);
}
void defined_outside();
} // namespace config

NOINLINE void config::defined_outside()
{
    SHOW(limit), SHOW(mode), SHOW(deep::depth), SHOW(depth);
}

namespace library
{
inline namespace v2
{
int version = 70;
}
using config::limit;
using namespace config::deep;
NOINLINE void inside()
{
    SHOW(version), SHOW(limit);
}
} // namespace library
namespace lib = library::v2;

NOINLINE void declarations()
{
    SHOW(library::version), SHOW(lib::version), SHOW(library::limit), SHOW(library::depth);
    {
#ifdef __clang__ /* gcc records the wrong line. */
        SHOW(limit);
#endif
        using config::limit;
        SHOW(limit);
    }
    DOUBT(limit);
    namespace near = config::deep;
    using namespace config;
    SHOW(only_here), SHOW(near::depth);
}

template <int Size, class Value> NOINLINE void sized(Value argument)
{
    SHOW(Size), SHOW(sizeof(Value)), SHOW(argument);
}

#ifdef __clang__
#define PACK "rest"
#else
#define PACK "pack"
#endif

template <class... Rest> NOINLINE void record(int first, Rest... rest)
{
    long all[] = { rest... };
    SHOW(first), SHOW_AS(PACK "#0", all[0]), SHOW_AS(PACK "#2", all[2]), NO_VALUE(rest);
}

struct Counted {
    static int count;
    enum {
        mode = 31
    };
};
int Counted::count = 30;

struct Light {
    int weight = K(1);
};

struct Heavy {
    int weight = K(40);
};

struct Account : Counted, Light, Heavy {
    using Heavy::weight;
    static int rate;
    static constexpr int kept = 51;
    int balance = K(60);

    struct Inner {
        int side = K(61);
        NOINLINE void show()
        {
            SHOW(rate), SHOW(side), SHOW(count);
        }
    };

    NOINLINE static void shared()
    {
        SHOW(count), SHOW(rate), SHOW(mode + 0), SHOW(kept);
    }

    NOINLINE void chosen(int rate)
    {
        Heavy *heavy = this;
        DOUBT(weight);
        SHOW(heavy == this), SHOW(this != heavy), SHOW((rate ? this : heavy)->weight);
        SHOW(Light::weight), SHOW(rate), SHOW(Account::rate), SHOW(this->rate), SHOW(balance);
    }

    NOINLINE void lambdas()
    {
        /* clang-format off */
        []() NOINLINE {
            SHOW(rate), SHOW(count);
        }();
        [this]() NOINLINE {
            SHOW(balance), SHOW(this->balance), SHOW(Light::weight);
            [this]() NOINLINE {
                SHOW(balance);
            }();
        }();
        auto copied = [*this]() NOINLINE {
            SHOW(balance);
        };
        balance++;
        copied();
        [balance = K(62), this](auto depth) NOINLINE {
            SHOW(balance), SHOW(this->balance), SHOW(depth);
        }(K(63));
        /* clang-format on */
    }

    friend NOINLINE void befriended(Account &)
    {
        DOUBT(rate);
    }
};
int Account::rate = 50;

template <int Size> struct Sized {
    int limit = K(80);
    static inline int depth = Size + 1;
};

/* A template does not look in a base that depends on its parameters. */
template <int Size> struct Derived : Sized<Size * 2> {
    NOINLINE void show()
    {
        SHOW(Size), SHOW(this->limit), SHOW(this->depth);
        DOUBT(limit);
    }
};

struct Top {
    int side = K(90), depth = K(91);
};

struct Left : virtual Top {
    int side = K(92);
};

struct Right : virtual Top {
};

struct Bottom : Right, Left {
    NOINLINE void show()
    {
        SHOW(side), SHOW(depth), SHOW(Top::side), SHOW(this->Right::side);
    }
};

NOINLINE void captures(int outer)
{
    static int kept = K(100);
    const int limit = 101;
    int count = K(102), weight = K(103);
    [outer, &count]() NOINLINE {
        SHOW(outer), SHOW(count), SHOW(kept), SHOW(depth);
        DOUBT(limit);
    }();
    [=]() NOINLINE {
        SHOW_AS("weight", 103);
        int count = K(104);
        SHOW(weight), SHOW(count);
    }();
    struct Local {
        NOINLINE static void show()
        {
            SHOW(kept);
        }
    };
    Local::show();

    struct Pair {
        int a, b;
    };
    auto [first, side] = Pair{ K(105), K(106) };
    SHOW(first), SHOW(side);
    union {
        int mode;
        unsigned char version;
    };
    mode = K(0x107);
    SHOW(mode), SHOW(version);
    enum class Scoped {
        rate = 108
    };
    SHOW(rate), DOUBT((int)Scoped::rate);
}

INLINE int scaled(int count)
{
    return K(count * 3);
}

/* Each line's `count` is that of its own function, whatever is inlined into which. */
NOINLINE void inlined_lambdas(int count)
{
    auto inlined = [](int count) __attribute__((always_inline)) {
        SHOW(count);
        count = scaled(count);
        SHOW(count);
    };
    struct Local {
        INLINE int twice(int count)
        {
            return K(count * 2);
        }
    };
    SHOW(count);
    inlined(Local::twice(K(55)));
    SHOW(count);
    [](int count) NOINLINE {
        count += scaled(count + 1);
        SHOW(count);
    }(K(111));
}

template <int Size> int doubled = K(Size) * 2;

NOINLINE void statements()
{
    int list[] = { doubled<1>, doubled<2> };
#pragma GCC unroll 1
    for (int count : list) {
        SHOW(count), NO_VALUE(doubled);
    }
    if (int depth = K(110); depth > 0) {
        SHOW(depth);
    }
    SHOW(count), SHOW(depth);
}

struct Owner {
    int number;
    ~Owner()
    {
        one = 1;
    }
};

NOINLINE Owner own(int number)
{
    return Owner{ number };
}

NOINLINE Heavy weigh()
{
    return Heavy();
}

int main()
{
    config::deep::nested();
    config::defined_outside();
    library::inside();
    declarations();
    sized<10>('a');
    sized<-11>(K(2.5));
    record(K(1), K(22), K(333L), (short)K(44));
    Account account;
    account.shared();
    account.chosen(K(52));
    account.lambdas();
    Account::Inner().show();
    befriended(account);
    Derived<4>().show();
    Bottom().show();
    captures(K(99));
    inlined_lambdas(K(109));
    statements();
    RETURNS(own, (K(7)), .number);
    RETURNS(weigh, (), .weight);
    return 0;
}
