/* Types for type units, and a static that has the name of one in libm. */
#include <cmath>
#include <unistd.h>

#include "ready.h"

struct Point {
    double x, y;
};

struct Segment {
    Point from, to;
} segment = { { 1, 2 }, { 3, 4 } };

static double two = 22.5;

int main()
{
    segment.from.x = std::cos(getpid()) * two;
    announce_ready();
    return pause();
}
