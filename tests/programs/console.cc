// Functions to call from the console, the library to step through, and exceptions.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

volatile long sink;
int limit = 1;
std::mutex lock;

struct Point {
    int x;
    double y;
};

struct Named {
    const char *label = "shape";
    std::string name() const
    {
        return label;
    }
};

struct Shape {
    virtual ~Shape() = default;
    virtual int area() const = 0;
};

struct Square : Shape, Named {
    int side = 3;
    int area() const override
    {
        return side * side;
    }
    void grow(int by)
    {
        side += by;
    }
};

namespace shop
{
struct Refused : std::runtime_error {
    using runtime_error::runtime_error;
};
} // namespace shop

int twice(int number)
{
    return 2 * number; // in twice
}

double twice(double number)
{
    return 2.5 * number;
}

long many(long a, char b, float c, long d, long e, long f, long g, long h, long i, int j, double k)
{
    return a + b + static_cast<long>(c * k) + d + e + f + g + h + 100 * i + 1000 * j;
}

Point point(const int &x)
{
    return { x, 0.5 }; // in point
}

char initial(const Named *named)
{
    return *named->label;
}

int misbehave(int how)
{
    if (how == 0)
        return *reinterpret_cast<volatile int *>(8);
    if (how == 1)
        throw shop::Refused("no stock"); // throws
    std::lock_guard<std::mutex> held(lock);
    return how;
}

int main()
{
    std::shared_ptr<Shape> shape = std::make_shared<Square>();
    Square square;
    square.grow(square.name().empty());
    int (*doubler)(int) = twice;
    int limit = 10;
    std::string text(100000, 'x');
    std::vector<int> numbers = { 3, 1, 2 };
    std::map<std::string, int> stock = { { "bolts", 40 }, { "nuts", 12 } };
    std::function<int(int)> add = [limit](int number) {
        return number + limit; // in the lambda
    };
    try {
        std::lock_guard<std::mutex> held(lock);
        numbers.push_back(4);                      // pushes
        sink = add(1);                             // calls back
        sink = twice(point(limit).x) + doubler(1); // calls three
        // clang-format off
        for (long i = 0; i < 50000000; i++) sink = i; // loops
        for (long i = 0; i < 5000000; i++) sink = twice(1); // repeats a call
        // clang-format on
        sink = numbers.at(9); // is out of range
    } catch (const std::exception &) {
        sink = 0; // has caught
    }
    try {
        misbehave(1);
    } catch (const shop::Refused &) {
    }
    std::printf("%d %d\n", square.side, shape->area()); // prints
    return square.side;
}
