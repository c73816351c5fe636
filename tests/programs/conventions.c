/* Results of functions with Windows' calling convention, and of one without. */
struct longs {
    long first, second;
};

struct floats {
    float first, second;
};

#define WINDOWS __attribute__((noipa, ms_abi))

WINDOWS struct longs from_number(long number)
{
    return (struct longs){ number, 2 };
}

WINDOWS struct longs from_nothing(void)
{
    return (struct longs){ 1, 2 };
}

WINDOWS struct floats from_float(float number)
{
    return (struct floats){ number, 2 };
}

__attribute__((noipa)) struct longs usual(long number)
{
    return (struct longs){ number, 2 };
}

int main(void)
{
    usual(1);
    return from_number(1).second + from_nothing().second + (int)from_float(1).second != 6;
}
