#include "discarded.h"

void from_other_unit()
{
    in_both_units(2);
}
