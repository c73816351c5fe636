// Equal keys and numbers, each time in another place.
#include <atomic>
#include <string>

__attribute__((noinline)) void serve(const std::string &path, const int &size,
                                     std::atomic<int> *load)
{
    *load += size + (int)path.size();
}

int main()
{
    std::string paths[] = { "/a", "/b", "/a" };
    int sizes[] = { 5, 6, 5 };
    std::atomic<int> load{ 0 };
    for (int i = 0; i < 3; i++)
        serve(paths[i], sizes[i], &load);
}
