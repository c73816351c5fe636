/* A program and two libraries (-DFIRST, -DSECOND) that have global variables of the same names. */
#include <unistd.h>

#include "ready.h"

#define LONG(end) a_name_whose_first_sixty_four_characters_do_not_tell_it_from_another_##end

#if defined FIRST
int in_both_libraries = 11;
#elif defined SECOND
int in_both_libraries = 12;
int copied = 20;
int overridden = 32;
int LONG(one) = 41, LONG(two) = 42, LONG(three) = 43, LONG(four) = 44;
__attribute__((visibility("protected"))) int kept = 52;

int second(void)
{
    copied++;
    announce_ready();
    pause();
    return in_both_libraries + overridden + kept;
}
#else
extern int copied, LONG(one), LONG(two), LONG(three), LONG(four);
int overridden = 31;
int kept = 51;
int second(void);

int main(void)
{
    LONG(one) += 100, LONG(two) += 100, LONG(three) += 100, LONG(four) += 100;
    return second() + copied;
}
#endif
