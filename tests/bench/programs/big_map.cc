// A map of 100,000 entries, whose nodes lie in memory in another order than their keys.
#include <cstdio>
#include <map>
#include <string>

std::map<int, std::string> entries;

int main()
{
    for (int i = 0; i < 100000; i++)
        entries[i * 7919 % 100003] = "entry " + std::to_string(i);
    puts("ready");
    fflush(stdout);
    return getchar();
}
