/* C++'s classes and references. */
#include <string>

#include "known.h"

namespace shapes
{
enum class Kind : signed char {
    Round = -1,
    Square = 4
};

struct Named {
    const char *name = "box";
    static int count;
};

struct Root {
    int shared = 5;
};

struct Left : virtual Root {
    int left = 6;
};

class Box : public Named, public Left
{
    Kind kind = Kind::Round;
    long side;

  public:
    explicit Box(long length) : side(length)
    {
    }
    virtual ~Box() = default;
    virtual long area(const int &scale, Root &&spare);
};

// known shapes::Box::area: scale = 3; spare.shared = 5
NOINLINE long Box::area(const int &scale, Root &&spare)
{
    return park() + side * scale * spare.shared + (int)kind;
}

template <typename T> struct Holder {
    T held;
};
} // namespace shapes

// known objects: box.side = 9; box.kind = Round; box.shapes::Named.name = "box"
// known objects: box.shapes::Left.left = 6; box.shapes::Left.shapes::Root.shared = 5
// known objects: holder.held = 1.25; alias.held = 1.25; text._M_string_length = 5; letter = 955
NOINLINE static void objects()
{
    shapes::Box box(K(9));
    shapes::Holder<double> holder = { K(1.25) };
    shapes::Holder<double> &alias = holder;
    std::string text(K(5), 'x');
    char16_t letter = K(u'λ');
    ESCAPE(box), ESCAPE(text);
    KEEP(box.area(K(3), shapes::Root()));
    KEEP(alias.held), KEEP(letter);
}

SCENES(objects)
