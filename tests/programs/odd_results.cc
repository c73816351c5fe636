// Results whose place the debug information does not settle, and pointers to members, whose it
// does.
#define KEPT __attribute__((noinline))

volatile int seven = 7;
long table[2] = { 111, 222 };

struct Shape {
    int side();
};

int Shape::side()
{
    return seven;
}

struct Method {
    int (Shape::*pointer)();
};

struct Flexible {
    int first;
    char rest[];
};

struct Gap {
    float first;
    int : 32;
    int second;
};

template <class T> struct Constrained {
    T first;
    ~Constrained()
        requires(sizeof(T) > 8)
    {
    }
    ~Constrained() = default;
};

struct Defaulted {
    long *first;
    ~Defaulted() = default;
};

KEPT Method method()
{
    return { &Shape::side };
}

KEPT Flexible flexible()
{
    return { seven };
}

KEPT Gap gap()
{
    return { 1.5F, seven };
}

KEPT Constrained<long *> constrained()
{
    return { table };
}

KEPT Defaulted defaulted()
{
    return { table };
}

int main()
{
    bool is_right = method().pointer && flexible().first == gap().second;
    return !is_right || constrained().first != defaulted().first;
}
