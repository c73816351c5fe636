// Exceptions whose types the runtime spells otherwise than people do.
#include <string>
#include <system_error>
#include <vector>

#define THROW(...)         \
    try {                  \
        throw __VA_ARGS__; \
    } catch (...) {        \
    }

int main()
{
    std::vector<std::string> names(1); // begins
    THROW("literal")
    THROW(1)
    THROW(std::string("text"))
    THROW(std::pair<int, long>(1, 2))
    THROW(std::system_error(1, std::generic_category()))
    return static_cast<int>(names.at(0).size());
}
