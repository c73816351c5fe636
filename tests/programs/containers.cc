// The standard library's strings, vectors and smart pointers.
#include <array>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ready.h"

struct Point {
    int x, y;
};

namespace own
{
template <typename Element> struct vector {
    Element only;
};

struct handle {
    Point *target;
    int x;
    Point *operator->() const
    {
        return target;
    }
};
} // namespace own

std::string brief = "hi", with_nul("a\0b", 3), lengthy(5000, 'x');
std::string_view view("viewed", 4);
std::vector<int> none, many(100000, 7);
std::vector<std::string> names{ "ann", "bob" };
std::vector<bool> bits{ true };
std::array<short, 3> three{ 4, 5, 6 };
std::shared_ptr<Point> shared = std::make_shared<Point>(Point{ 3, 4 }), unshared;
std::unique_ptr<char, void (*)(void *)> freed(strdup("malloced"), free);
own::vector<int> lookalike{ 9 };
own::handle indirect{ shared.get(), 1 };
int *backwards[3] = { &lookalike.only + 1, &lookalike.only, nullptr };

__attribute__((noinline)) int greet(const std::string &who, std::vector<Point> &points,
                                    std::unique_ptr<Point> &owned)
{
    announce_ready();
    return getchar() + (int)(who.size() + points.size()) + owned->x; // in greet
}

int main()
{
    std::vector<Point> points{ { 1, 2 }, { 5, 6 } };
    auto owned = std::make_unique<Point>(Point{ 7, 8 });
    return greet("a name too long for the small buffer", points, owned) == 0;
}
