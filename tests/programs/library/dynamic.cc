// Objects behind pointers to their bases, and pointers to members.
#include <memory>
#include <stdexcept>
#include <vector>

#include "../ready.h"

struct Shape {
    virtual ~Shape() = default;
    virtual int area() const
    {
        return id;
    }
    int id = 1;
    int plain()
    {
        return id;
    }
};

struct Named {
    virtual int name() const
    {
        return tag;
    }
    int tag = 2;
};

struct Circle : Shape, Named {
    int radius = 3;
};

struct Left : virtual Shape {
    int left = 4;
};

struct Both : Named, Left {
    int both = 5;
};

namespace geometry
{
template <typename Number, unsigned long Sides> struct Polygon : Shape {
    Number side = 6;
};
} // namespace geometry

namespace
{
struct Hidden : Shape {
    int secret = 7;
};
} // namespace

struct Holder {
    Circle first;
};

struct Failure : std::runtime_error {
    using runtime_error::runtime_error;
    int code = 8;
};

Circle circle;
Holder holder;
Shape exact, *same = &exact, *shape = &circle, *through_virtual = new Both, *hidden = new Hidden;
Shape *polygon = new geometry::Polygon<unsigned long, 5>, *other = new geometry::Polygon<short, 5>;
Named *second_base = &circle, *mistaken = reinterpret_cast<Named *>(&exact);
Shape &reference = circle;
Named &second_reference = circle;
void keep(Named *)
{
}
std::unique_ptr<Named, void (*)(Named *)> owned{ &circle, keep };
std::shared_ptr<Named> shared{ second_base, keep };
std::vector<std::unique_ptr<Shape>> shapes;
std::exception *error = new std::out_of_range("no"), *failure = new Failure("own");

int Circle::*field = &Circle::radius, Circle::*inherited = &Circle::tag, Circle::*no_field;
int (Shape::*method)() = &Shape::plain, (Shape::*no_method)();
int (Circle::*virtual_method)() const = &Circle::area, (Circle::*in_second)() const = &Circle::name;

int main()
{
    struct Local : Shape {
    };
    Shape *volatile local = new Local;
    shapes.emplace_back(new Circle);
    announce_ready();
    return getchar() + local->id;
}
