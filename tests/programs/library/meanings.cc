// Classes that change what the library's operations mean, and values that stand for nothing.
#include <strings.h>

#include <map>
#include <memory>
#include <memory_resource>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "../ready.h"

struct Reversed : std::vector<int> {
    Reversed() : vector{ 1, 2, 3 }
    {
    }
    int operator[](int i)
    {
        return at(2 - i);
    }
    int front()
    {
        return back();
    }
};

struct Heir : Reversed {
};

struct Caseless {
    bool operator()(const std::string &a, const std::string &b) const
    {
        return strcasecmp(a.c_str(), b.c_str()) < 0;
    }
};

struct Traits : std::char_traits<char> {
    static int compare(const char *a, const char *b, size_t size)
    {
        return strncasecmp(a, b, size);
    }
};

struct Point {
    int x, y;
};

Heir heir;
std::optional<Heir> maybe_heir{ heir };
std::map<std::string, int, Caseless> headers{ { "Host", 1 } }, no_headers;
std::set<std::string, Caseless> words{ "A" };
std::multiset<std::string, Caseless> repeats{ "A", "a" };
std::set<int, std::greater<>> falling{ 1, 2 };
std::basic_string<char, Traits> caseless = "Ab";
std::set<decltype(caseless)> of_caseless{ caseless };

std::string text = "long enough to be on the heap";
std::optional<std::string> greeting = "hi", blank = "", silence;
std::pmr::map<int, int> pooled{ { 1, 2 } };
std::pmr::unordered_map<int, int> pooled_hashed{ { 3, 4 } };

std::set<int> numbers{ 1, 2, 3 }, no_numbers;
auto first = numbers.begin(), past = numbers.end(), past_nothing = no_numbers.end();
auto past_map = headers.end();
auto before = numbers.rend(), before_nothing = no_numbers.rbegin();
std::weak_ptr<Point> expired = std::make_shared<Point>();

int main()
{
    announce_ready();
    return getchar() + *first + expired.lock()->x;
}
