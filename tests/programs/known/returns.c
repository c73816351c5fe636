/* A function for each way in which an ABI returns a value. See known.h for the comments. Some
 * ABIs lose track of the results of those whose names begin with `large`. */
#include <complex.h>
#include <stdbool.h>

#define RETURNS(name, type, ...)                               \
    typedef type name##_type;                                  \
    __attribute__((noinline)) name##_type name(void)           \
    {                                                          \
        return (name##_type){ __VA_ARGS__ };                   \
    }                                                          \
    __attribute__((constructor)) static void call_##name(void) \
    {                                                          \
        name();                                                \
    }

#define STRUCT(...) \
    struct {        \
        __VA_ARGS__ \
    }

// known small: $retval = -3
RETURNS(small, signed char, -3)
// known truth: $retval = true
RETURNS(truth, bool, true)
// known wide: $retval = -81985529216486895
RETURNS(wide, long long, -0x0123456789abcdef)
// known single: $retval = 0.1
RETURNS(single, float, 0.1F)
// known twice: $retval = 0.1
RETURNS(twice, double, 0.1)
// known extended: $retval = 2.5
RETURNS(extended, long double, 2.5L)
// known complex_single: $retval.real = 1; $retval.imag = 2
RETURNS(complex_single, float complex, 1 + 2 * I)
// known complex_twice: $retval.real = 1; $retval.imag = 2
RETURNS(complex_twice, double complex, 1 + 2 * I)
// known complex_extended: $retval.real = 1; $retval.imag = 2
RETURNS(complex_extended, long double complex, 1 + 2 * I)
// known bytes: $retval.a = 1; $retval.b = 2
RETURNS(bytes, STRUCT(char a; short b;), 1, 2)
// known bits: $retval.a = -1; $retval.b = 300
RETURNS(bits, STRUCT(int a : 3; int b : 20;), -1, 300)
// known floats: $retval.a = 1; $retval.b[0] = 2; $retval.b[1] = 3
RETURNS(floats, STRUCT(float a; float b[2];), 1, { 2, 3 })
// known doubles: $retval.a[0] = 1; $retval.a[3] = 4
RETURNS(doubles, STRUCT(double a[4];), { 1, 2, 3, 4 })
// known wrapped: $retval.a = 2.5
RETURNS(wrapped, STRUCT(long double a;), 2.5L)
// known large_mixed: $retval.a = 0.5; $retval.b = 7; $retval.c = 1.5
RETURNS(large_mixed, STRUCT(double a; int b; float c;), 0.5, 7, 1.5F)
// known large_text: $retval.a = "fifteen letters"
RETURNS(large_text, STRUCT(char a[16];), "fifteen letters")
// known large_packed: $retval.a = 1; $retval.b = 2
RETURNS(large_packed, STRUCT(char a; int b __attribute__((packed));), 1, 2)
// known large: $retval.a[0] = 1; $retval.a[4] = 5
RETURNS(large, STRUCT(long a[5];), { 1, 2, 3, 4, 5 })

int main(void)
{
    return 0;
}
