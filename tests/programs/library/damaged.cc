// Containers that are damaged or not constructed, and large ones.
#include <cstring>
#include <deque>
#include <forward_list>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_set>
#include <variant>
#include <vector>

#include <unistd.h>

#include "../ready.h"

struct All {
    std::string text{ "text" };
    std::vector<int> vector{ 1 };
    std::vector<bool> bits{ true };
    std::deque<int> deque{ 1 };
    std::list<int> list{ 1 };
    std::forward_list<int> forward{ 1 };
    std::map<int, int> map{ { 1, 1 } };
    std::unordered_set<int> hashed{ 1 };
    std::shared_ptr<int> shared{ new int };
    std::optional<int> optional{ 1 };
    std::variant<int, char> variant{ 1 };
} garbage;

std::forward_list<long> looped{ 1, 2, 3, 4, 5 }, lengthy(100000, 7);
std::unordered_set<long> cut{ 1, 2, 3, 4, 5 };
std::list<long> unlinked{ 1, 2, 3, 4, 5 };
std::map<long, long> knotted{ { 1, 1 }, { 2, 2 }, { 3, 3 } }, large;

// In both libraries, the links of a node are the words before its element.
static void **links(const long &element, int words)
{
    return (void **)&element - words;
}

int main()
{
    memset((void *)&garbage, 0xa5, sizeof garbage);
    *links(*std::next(looped.begin(), 4), 1) = links(*std::next(looped.begin()), 1);
#ifdef _LIBCPP_VERSION
    const int hash_words = 2, first_child = 0;
#else
    const int hash_words = 1, first_child = 2;
#endif
    *links(*std::next(cut.begin()), hash_words) = nullptr;
    void **third = links(*std::next(unlinked.begin(), 2), 2);
    third[0] = third[1] = third;
    links(knotted.find(3)->first, 4)[first_child] = links(knotted.find(2)->first, 4);
    for (long i = 0; i < 100000; i++)
        large[i] = -i;
    announce_ready();
    getchar();
    _exit(0);
}
