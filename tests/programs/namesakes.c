/* Built three times, with UNIT as 0, 1 and 2. Each name is declared on one line in every unit, but
 * only some mean the same in all. */
#if UNIT == 0
#include <unistd.h>

#include "ready.h"

int main(void)
{
    announce_ready();
    return pause();
}
#else
#if UNIT == 1
#define NUMBER short
#else
#define NUMBER long
#endif

enum {
    SAME = 7,
    DIFFERENT = UNIT
};
typedef int same_type;
typedef NUMBER different_type;
struct same_struct {
    int x;
};
struct different_struct {
    NUMBER x;
};
#endif
