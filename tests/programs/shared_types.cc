/* Built twice, once with -DOTHER. Both units have the type Point, of which a package keeps one,
 * with the strings and abbreviations of whichever came first. */
#include <unistd.h>

#include "ready.h"

namespace geometry
{
enum class Shade {
    light = 3,
    dark = 8
};

struct Point {
    double x, y;
    Shade shade;
};
} // namespace geometry

#ifdef OTHER
struct Circle {
    long radius;
    geometry::Point centre;
} circle = { 9, { 5, 6, geometry::Shade::dark } };
#else
struct Segment {
    geometry::Point from, to;
} segment = { { 1, 2, geometry::Shade::dark }, { 3, 4, geometry::Shade::light } };

int main()
{
    announce_ready();
    return pause();
}
#endif
