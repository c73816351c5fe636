// What C++ would choose for a call or an assignment, and an exception that is thrown again.
#include <exception>
#include <stdexcept>
#include <vector>

struct First {
    int first = 1;
};

struct Second {
    int second = 2;
    int twin()
    {
        return 1;
    }
    int twin() const
    {
        return 2;
    }
    int sparse(int)
    {
        return 1;
    }
    int sparse(double)
    {
        return 2;
    }
};

struct Both : First, Second {
};

struct FromOne : std::vector<int> {
    using vector::vector;
    int operator[](int index) const
    {
        return at(index - 1);
    }
    int size() const
    {
        return 77;
    }
};

enum class Mode {
    off,
    on
};

// clang-format off
int pick(int) { return 1; }
int pick(long) { return 2; }
int pick(double) { return 3; }
int pick(void *) { return 4; }
int pick(Second *) { return 5; }
int pick(const char *) { return 6; }
int pick(bool) { return 7; }
void bump(int &number) { number++; }
// clang-format on

int main()
{
    Both both;
    Second other, *second = &other;
    const Second &fixed = other;
    FromOne numbers = { 5, 6 };
    Mode mode = Mode::off;
    short small = 1;
    long large = 1;
    int on = second->twin() + fixed.twin() + other.sparse(0.5) + numbers[1] + numbers.size();
    try {
        std::rethrow_exception(std::make_exception_ptr(std::logic_error("again"))); // rethrows
    } catch (const std::logic_error &) {
    }
    return second == &both && mode == Mode::on && small + large < on ? 0 : 1;
}
