/* A float that is passed as a double, beside one that is not. */
#include <stdio.h>

/* NOLINTNEXTLINE(clang-diagnostic-deprecated-non-prototype) */
__attribute__((noinline)) void take(promoted) float promoted;
{
    printf("%f\n", promoted * 2);
}

__attribute__((noinline)) void take_plainly(float plain)
{
    printf("%f\n", plain * 2);
}

int main(int argc, char **argv)
{
    take(1.5F * (float)argc);
    take_plainly(2.5F * (float)argc);
    return !argv;
}
