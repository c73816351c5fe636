// C++ names for expressions, seen from a method that waits.
#include <unistd.h>

#include "ready.h"

int level = 1;

namespace shop
{
int level = 2;
enum class Size {
    small = 3,
    large = 9
};

namespace
{
int unnamed = 4;
}

struct Priced {
    int price = 30;
};

struct Named {
    long code = 40;
};

struct Item : Priced, Named {
    static int made;
    static const int limit = 12;
    Size size = Size::large;

    Item()
    {
        made++;
    }

    __attribute__((noinline)) int wait(int &count)
    {
        announce_ready();
        return getchar() + count + price + unnamed++;
    }
};

int Item::made = 5;
} // namespace shop

shop::Item item;

int main()
{
    int count = 8;
    return item.wait(count) + shop::Item::limit;
}
