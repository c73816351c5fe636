// Every type of the standard library that has a printer. Each FACT prints an expression and, as
// JSON, what the library itself says it holds.
#include <array>
#include <atomic>
#include <bitset>
#include <chrono>
#include <deque>
#include <filesystem>
#include <forward_list>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <queue>
#include <set>
#include <span>
#include <stack>
#include <string>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

#include "../ready.h"

struct Point {
    int x, y;
};

struct alignas(32) Wide {
    int x;
};

template <typename T, template <typename...> class Template> constexpr bool is = false;
template <template <typename...> class Template, typename... Arguments>
constexpr bool is<Template<Arguments...>, Template> = true;

template <typename T> __attribute__((noinline)) void write(const T &value)
{
    const char *comma = "";
    auto item = [&](const auto &part) {
        fputs(comma, stdout);
        write(part);
        comma = ",";
    };
    if constexpr (std::is_same_v<T, bool>) {
        fputs(value ? "true" : "false", stdout);
    } else if constexpr (std::is_arithmetic_v<T>) {
        printf("%.17g", (double)value);
    } else if constexpr (std::is_same_v<T, Point>) {
        printf("{\"x\":%d,\"y\":%d}", value.x, value.y);
    } else if constexpr (std::is_same_v<T, Wide>) {
        printf("{\"x\":%d}", value.x);
    } else if constexpr (requires { typename T::traits_type; }) {
        putchar('"');
        for (char32_t unit : value) {
            if (sizeof value[0] == 1 && unit)
                putchar((char)unit);
            else if (unit > 0xffff)
                printf("\\u%04x\\u%04x", 0xd7c0 + (unit >> 10), 0xdc00 + (unit & 0x3ff));
            else
                printf("\\u%04x", unit);
        }
        putchar('"');
    } else if constexpr (is<T, std::optional>) {
        value ? write(*value) : (void)fputs("null", stdout);
    } else if constexpr (is<T, std::variant>) {
        std::visit(item, value);
    } else if constexpr (is<T, std::pair>) {
        putchar('['), item(value.first), item(value.second), putchar(']');
    } else if constexpr (is<T, std::tuple>) {
        putchar('['), std::apply([&](auto &...all) { (item(all), ...); }, value), putchar(']');
    } else {
        putchar('[');
        for (const typename T::value_type &element : value)
            item(element);
        putchar(']');
    }
}

#define FACT_AS(text, ...) (printf("%s\t", text), write(__VA_ARGS__), putchar('\n'))
#define FACT(...) FACT_AS(#__VA_ARGS__, __VA_ARGS__)

enum {
    LARGE = 3000
};

// Each container is here three times: empty, small and large.
std::string text[3];
std::wstring wide{ L"wide é \U0001f600 and long enough" }, wide_short{ L"é" };
std::u16string utf16{ u"é\U0001f600" };
std::u32string utf32{ U"é\U0001f600" };
std::string_view view{ "a\0bcd", 4 };
std::vector<int> vector[3];
std::vector<bool> bits[3];
std::deque<int> deque[3];
std::list<int> list[3];
std::forward_list<int> forward[3];
std::set<int> set[3];
std::multiset<int> multiset[3];
std::unordered_set<int> hashed_set[3];
std::unordered_multiset<int> hashed_multiset[3];
std::map<std::string, Point> map[3];
std::multimap<int, int> multimap[3];
std::unordered_map<std::string, Point> hashed_map[3];
std::unordered_multimap<int, int> hashed_multimap[3];

std::array<int, 3> array{ 4, 5, 6 };
std::array<int, 0> no_array;
std::span<int> span, no_span;
std::span<int, 2> fixed_span{ array.data(), 2 };
std::list<Wide> aligned{ { 1 }, { 2 } };
std::vector<std::string> names{ "ann", "a name that is too long for the small buffer" };
std::set<unsigned> all_ones{ ~0U };
std::stack<int> stack;
std::queue<int> queue;
std::priority_queue<int> heap;
std::bitset<5> few_bits{ 0b10110 };
std::bitset<130> many_bits;
std::pair<int, double> pair{ 1, 2.5 };
std::tuple<int, std::string, Point> tuple{ 1, "two", { 3, 4 } };
std::tuple<> no_tuple;
std::optional<Point> some{ { 7, 8 } }, none;
std::optional<std::optional<int>> holds_none{ std::in_place };
std::optional<decltype(holds_none)> holds_that{ std::in_place, holds_none };
std::variant<int, std::string, Point> variant[3]{ 1, "two", Point{ 3, 4 } };
std::atomic<int> atomic{ -9 };
std::atomic<bool> flag{ true };
std::atomic<Point *> atomic_pointer{ &*some };
std::unique_ptr<Point> unique{ new Point{ 1, 2 } }, no_unique;
std::unique_ptr<int[]> unique_array{ new int[2]{ 8, 9 } };
std::shared_ptr<Point> shared{ new Point{ 3, 4 } }, second = shared, no_shared;
std::weak_ptr<Point> weak = shared, expired = std::shared_ptr<Point>(new Point);
std::reference_wrapper<int> wrapper{ array[1] };
std::chrono::milliseconds delay{ 1500 };
std::chrono::duration<int, std::ratio<1, 30>> frames{ 7 };
std::filesystem::path path{ "/usr/lib/é.so" };

// Forty in a row cross the ends of a deque's blocks, and take each way through a tree.
template <typename Container> struct Backwards {
    typename Container::reverse_iterator all[40];
    void fill(Container &container)
    {
        auto at = container.rbegin();
        for (auto &each : all)
            each = at++;
    }
};
Backwards<std::vector<int>> back_in_vector;
Backwards<std::deque<Wide>> back_in_deque;
Backwards<std::list<int>> back_in_list;
Backwards<std::set<int>> back_in_set;
Backwards<std::map<std::string, Point>> back_in_map;
std::deque<Wide> wide_deque;

static void fill(int which, int count)
{
    for (int i = 0; i < count; i++) {
        int n = i * 7919 % 10007;
        char key[16];
        snprintf(key, sizeof key, "key%d", i);
        text[which] += (char)('a' + n % 26);
        vector[which].push_back(n);
        bits[which].push_back(n % 3);
        i % 2 ? deque[which].push_back(n) : deque[which].push_front(n);
        list[which].push_back(n);
        forward[which].push_front(n);
        set[which].insert(n);
        multiset[which].insert(n % 2);
        hashed_set[which].insert(n);
        hashed_multiset[which].insert(n % 2);
        map[which][key] = hashed_map[which][key] = { i, n };
        multimap[which].insert({ i / 2, n });
        hashed_multimap[which].insert({ i / 2, n });
    }
}

#define EACH(name) (FACT(name[0]), FACT(name[1]), FACT(name[2]))
#define BACKWARDS(name, part)    \
    for (int i = 0; i < 40; i++) \
    printf("(*%s.all[%d])%s\t", #name, i, #part), write((*name.all[i])part), putchar('\n')
#define SIZED(name) (EACH(name), FACT(name[2].size()), FACT(name[0].empty()))

// The optimiser must leave all of them in memory.
template <typename... Objects> __attribute__((noinline)) void wait_with(Objects *...objects)
{
    const void *addresses[] = { objects... };
    asm volatile("" : : "r"(addresses) : "memory");
    announce_ready();
    getchar();
    asm volatile("" : : "r"(addresses) : "memory");
}

int main()
{
    fill(1, 3);
    fill(2, LARGE);
    span = vector[1];
    for (int n : { 1, 3, 2 })
        stack.push(n), queue.push(n), heap.push(n);
    many_bits[64] = many_bits[129] = true;
    for (int i = 0; i < 140; i++)
        wide_deque.push_back({ i });
    back_in_vector.fill(vector[2]), back_in_deque.fill(wide_deque);
    back_in_list.fill(list[2]), back_in_set.fill(set[2]), back_in_map.fill(map[2]);
    auto in_vector = vector[1].begin() + 1;
    auto in_deque = deque[2].begin() + 1000;
    auto in_list = std::next(list[1].cbegin());
    auto in_forward = std::next(forward[1].begin());
    auto in_set = set[2].find(7919);
    auto in_map = map[2].find("key77");
    auto in_hashed_map = hashed_map[2].find("key77");
    auto in_hashed_set = hashed_set[2].find(7919);

    SIZED(text), SIZED(vector), SIZED(bits), SIZED(deque), SIZED(list), EACH(forward);
    SIZED(set), SIZED(multiset), SIZED(hashed_set), SIZED(hashed_multiset);
    SIZED(map), SIZED(multimap), SIZED(hashed_map), SIZED(hashed_multimap);
    FACT(wide), FACT(wide_short), FACT(utf16), FACT(utf32), FACT(view), FACT(wide.size());
    FACT(array), FACT(no_array), FACT(span), FACT(no_span), FACT(fixed_span), FACT(aligned);
    FACT(names), FACT(tuple), FACT(no_tuple), FACT(some), FACT(none), EACH(variant);

    FACT(vector[2][2999]), FACT(deque[2][2999]), FACT(deque[2].at(1234)), FACT(names[1][2]);
    FACT_AS("bits[2][2998]", (bool)bits[2][2998]), FACT_AS("list[2][2999]", list[2].back());
    FACT_AS("forward[2].size()", (int)LARGE), FACT_AS("set[2][2999]", *set[2].rbegin());
    FACT(map[2]["key2999"].y), FACT(hashed_map[2]["key5"]), FACT(map[2].at("key1").x);
    FACT(map[2].contains("key7")), FACT(map[2].contains("key")), FACT(set[2].contains(7919));
    FACT(all_ones.count(-1)), FACT(multimap[2].count(7)), FACT(list[1].front()),
        FACT(list[1].back());
    FACT(pair.second), FACT_AS("tuple[2].y", std::get<2>(tuple).y), FACT(variant[2].index());
    FACT(*some), FACT(some->y), FACT(some.has_value()), FACT(none.has_value());
    FACT(some.value().x), FACT(some && !none ? 1 : 2);
    FACT_AS("stack", std::vector{ 1, 3, 2 }), FACT_AS("queue", std::vector{ 1, 3, 2 });
    FACT_AS("heap[0]", heap.top()), FACT(stack.size()), FACT(heap.size());
    FACT_AS("few_bits", std::array{ false, true, true, false, true }), FACT(many_bits.size());
    FACT_AS("many_bits[129]", true), FACT_AS("many_bits[65]", false);
    FACT_AS("atomic", atomic.load()), FACT(atomic + 1), FACT_AS("flag", flag.load());
    FACT(atomic_pointer.load()->y), FACT(*unique), FACT(unique_array[1]), FACT(shared->y);
    FACT(no_unique || no_shared ? 1 : 2), FACT(shared.use_count()), FACT(weak.use_count());
    FACT(expired.use_count()), FACT(no_shared.use_count()), FACT_AS("wrapper", wrapper.get());
    FACT(delay.count()), FACT(frames.count()), FACT_AS("path", path.native());
    FACT(*in_vector), FACT(*in_deque), FACT(*in_list), FACT(*in_forward), FACT(*in_set);
    FACT(in_map->second.y), FACT(in_hashed_map->first), FACT(*in_hashed_set);

    BACKWARDS(back_in_vector, +0);
    BACKWARDS(back_in_deque, .x);
    BACKWARDS(back_in_list, +0);
    BACKWARDS(back_in_set, +0);
    BACKWARDS(back_in_map, .second.y);

    wait_with(&in_vector, &in_deque, &in_list, &in_forward, &in_set, &in_map, &in_hashed_map,
              &in_hashed_set);
    FACT(*in_vector + *in_deque + *in_list + *in_forward + *in_set + in_map->second.y +
         in_hashed_map->second.y + *in_hashed_set);
}
