/* Two units (-DDEFINING), of which only one describes the types. */
#include <unistd.h>

#include "ready.h"

struct Keyed {
    int number;
    Keyed(int given);
    virtual ~Keyed();
};

#ifdef DEFINING
Keyed::Keyed(int given) : number(given)
{
}

Keyed::~Keyed()
{
}

struct Hidden {
    int secret = 42;
} hidden;

Hidden *handle()
{
    return &hidden;
}

struct Context {
    int secret = 1;
} context;

enum Namesake {
    Other
} namesake;
#else
struct Hidden *handle();
struct Namesake;
struct Context;

int main()
{
    Keyed row[3] = { 1, 2, 3 };
    Hidden *opaque = handle();
    Namesake *unrelated = (Namesake *)opaque;
    Context *other = (Context *)opaque;
    announce_ready();
    return pause() + row[0].number + !unrelated + !other;
}
#endif
