// Calls among overloads. Each line of output is an expression and what the compiler makes of it.
#include <cstdio>

// clang-format off
struct Top { int top = 1; virtual int which() { return 1; } int side(int) { return 1; } };
struct Middle : Top { int which() override { return 2; } using Top::side; int side(char) { return 2; } };
struct Other { int other = 5; virtual int own() { return other; } };
struct Bottom : Middle, Other {
    int own() override { return 6; }
    int twin() { return 1; }
    int twin() const { return 2; }
    static int shared(int) { return 1; }
    static int shared(long) { return 2; }
    template <class T> int member(T) { return 1; }
    int member(long) { return 2; }
    int inside();
};
struct Holder { Bottom held; int number; unsigned bits : 3; };
struct Text { Text(const char *) {} };
enum Plain { PLAIN };
enum Narrow : unsigned char { NARROW };
typedef const int Fixed;

int number(int) { return 1; }
int number(long) { return 2; }
int number(long long) { return 3; }
int number(char) { return 4; }
int number(signed char) { return 5; }
int number(bool) { return 6; }
int number(unsigned) { return 7; }
int number(double) { return 8; }
int number(const char *) { return 9; }
int number(const wchar_t *text) { return 10 + text[0] + text[1]; }
int number(const char16_t *text) { return 11 + text[0] + text[1]; }
int number(char32_t) { return 12; }
int small(int) { return 1; }
int small(unsigned char) { return 2; }
int small(long) { return 3; }
int base(Top *) { return 1; }
int base(Middle *) { return 2; }
int base(void *) { return 3; }
int base(const Middle *) { return 4; }
int base(bool) { return 5; }
int bind(int &) { return 1; }
int bind(const int &) { return 2; }
int bind(int &&) { return 3; }
int text(bool) { return 1; }
int text(const Text &) { return 2; }
int pair(int, long) { return 1; }
int pair(long, int) { return 2; }
int pair(double, double) { return 3; }
int open(Text) { return 1; }
int open(...) { return 2; }
int copied(Other) { return 1; }
int copied(...) { return 2; }
int wide(long double) { return 1; }
int wide(int) { return 2; }
int defaulted(int, int = 0) { return 1; }
int defaulted(long) { return 2; }
static inline __attribute__((always_inline)) int inlined(int n) { return n * n; }
int inlined(long) { return 2; }

int deduced(long) { return 1; }
template <class T> int deduced(T) { return 2 + sizeof(T); }
template <class T> double half(T whole) { return whole / 2; }
template <class T> int scaled(T *, long by) { return by * sizeof(T); }
int forwarded(const Other &) { return 1; }
template <class T> int forwarded(T &&) { return 2; }
template <class... T> int packed(T... all) { return (all + ...); }

namespace far {
struct Token {};
struct Holder { int x; };
inline namespace v1 { int found(Token *) { return 1; } }
int found(void *) { return 3; }
int number(short) { return 20; }
int named(Holder *) { return 1; }
int imported(int) { return 1; }
}
namespace used { int nominated(int) { return 1; } }
struct Derived : far::Token {};
template <class T> struct Box {};
namespace far { int boxed(Box<Token> *) { return 1; } }
int found(void *) { return 2; }
int named(void *) { return 2; }
int boxed(void *) { return 2; }
int imported(long) { return 2; }
int nominated(long) { return 2; }
using far::imported;
using namespace used;
// clang-format on

#define FACT(...) std::printf("%s\t%d\n", #__VA_ARGS__, (int)(__VA_ARGS__))

int Bottom::inside()
{
    return 0; // in a method
}

int main()
{
    Bottom bottom;
    Top *top = &bottom;
    Holder holder = {};
    const Holder &sealed = holder;
    far::Token token;
    Derived derived;
    Box<far::Token> box;
    Other other;
    Plain plain = PLAIN;
    Narrow narrow = NARROW;
    Fixed fixed = holder.number;
    bool no = false;
    char letter = 'a';
    signed char tiny = 1;
    short brief = 1;
    int whole = 3;
    long long huge = 1;
    // clang-format off
    FACT(number(brief)); FACT(number(huge)); FACT(number(huge + 1)); FACT(number(1L));
    FACT(number(tiny)); FACT(number(1.f)); FACT(number(whole > 1)); FACT(number(holder.bits));
    FACT(number(no ? letter : letter)); FACT(number(no ? letter : tiny)); FACT(number(nullptr == top));
    FACT(number(no ? !whole : no)); FACT(number("a")); FACT(number(top)); FACT(far::number(1));
    FACT(number(L"é")); FACT(number(u"😀")); FACT(number(U'\u00e9')); FACT(::number(brief));
    FACT(small(narrow)); FACT(small(plain)); FACT(small(letter));
    FACT(base(&bottom)); FACT(base(top)); FACT(base(&other)); FACT(base(&sealed.held));
    FACT(base(no ? &bottom : top)); FACT(base((const Middle *)&bottom)); FACT(base(no ? nullptr : top));
    FACT(bind(whole)); FACT(bind(fixed)); FACT(bind(1)); FACT(bind(brief)); FACT(bind(sealed.number));
    FACT(bind(no ? whole : whole)); FACT(bind(no ? 1 : whole)); FACT(bind((const int &)whole));
    FACT(bind(bind(whole))); FACT(text("x")); FACT(pair(1, 1L)); FACT(pair(1.f, 1.f));
    FACT(defaulted(1L)); FACT(defaulted(1, 2)); FACT(inlined(1L)); FACT(wide(1));
    FACT(deduced(1)); FACT(deduced(1L)); FACT(deduced(letter)); FACT(half(3.0) * 2);
    FACT(scaled(&whole, 2)); FACT(forwarded(other)); FACT(packed(1, 2, 3));
    FACT(far::found(&token)); FACT(far::found(&whole));
    FACT(found(&token)); FACT(found(&derived)); FACT(found(&whole)); FACT(::found(&token));
    FACT(boxed(&box)); FACT(named(&holder)); FACT(imported(1)); FACT(nominated(1));
    FACT(top->which()); FACT(top->Top::which()); FACT(bottom.own()); FACT(bottom.Other::own());
    FACT(bottom.side('a')); FACT(bottom.twin()); FACT(sealed.held.twin());
    FACT(Bottom::shared(1L)); FACT(bottom.shared(1)); FACT(bottom.member(1)); FACT(bottom.member(1L));
    FACT(sizeof(whole > 1)); FACT(sizeof(!whole)); FACT(sizeof(no || no));
    FACT(sizeof(no ? letter : letter)); FACT(sizeof(no ? brief : letter));
    // clang-format on
    whole += inlined(whole) + bottom.side(1); // has them all
    return bottom.inside();
}
