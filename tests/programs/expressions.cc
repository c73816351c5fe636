// C++ names for expressions, seen from a method that waits.
#include <unistd.h>

#include "ready.h"

int level = 1;
int tax = 1; // Hidden, in Item's methods, by the one that it inherits.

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
    static int tax;
    enum Unit {
        EACH = 6
    };
};

int Priced::tax = 20;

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

struct Top {
    int depth = 1;
};

struct Left : virtual Top {
};

struct Right : virtual Top {
    int side = 2;
};

struct Bottom : Left, Right {
    int depth = 3;
};

// It has the name of a base that is not at its start.
struct Named : shop::Priced, shop::Named {
};

template <typename Element, int Size> struct Box {
    static int boxes;
    Element elements[Size];
};

template <typename Element, int Size> int Box<Element, Size>::boxes = Size;

shop::Item item;
Bottom bottom;
Named named;
Box<Box<char *, 2>, 3> nested;

int main()
{
    using namespace shop;
    int count = 2 + Box<char *, 2>::boxes * nested.boxes;
    Item::Unit unit = Item::EACH;
    return item.wait(count) + Item::limit + unit;
}
