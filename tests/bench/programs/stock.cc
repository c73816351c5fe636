// A large map, and a line after another to step through.
#include <map>
#include <string>
#include <vector>

int main()
{
    std::map<int, int> stock;
    for (int i = 0; i < 1000; i++)
        stock[i] = 3 * i;
    std::string name = "warehouse";
    std::vector<int> recent = { 1, 2, 3 };
    long total = 0; // filled
    for (int i = 0; i < 100; i++) {
        total += stock[i];
        recent.push_back(i);
    }
    return total != 14850;
}
