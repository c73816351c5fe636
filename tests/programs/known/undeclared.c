/* Locals whose declarations have, and have not, been run. See known.h for the comments. */
#include "known.h"

NOINLINE static int add(int a, int b)
{
    return a + b;
}

// known before: price = 12; total = undeclared; calls = 1; pair.x = undeclared
NOINLINE static void before(void)
{
    int price = K(12);
    park();
    int total = price * 3;
    static int calls = 1;
    struct {
        int x;
    } pair = { total + calls++ };
    ESCAPE(pair);
}

// known during: done = 3; total = undeclared
NOINLINE static void during(void)
{
    int done = add(K(1), K(2));
    int total = park() + done;
    KEEP(total);
}

// known on_a_later_line: total = undeclared
NOINLINE static void on_a_later_line(void)
{
    int total = add(add(K(1), K(2)), //
                    park());
    KEEP(total);
}

// known on_the_next_line: total = undeclared
NOINLINE static void on_the_next_line(void)
{
    int total = //
        park();
    KEEP(total);
}

// known after_a_sum: total = undeclared
NOINLINE static void after_a_sum(void)
{
    int total = add(K(1), K(2)) + //
                park();
    KEEP(total);
}

// known after_a_choice: total = undeclared
NOINLINE static void after_a_choice(void)
{
    int total = (one ? add(K(1), K(2)) : 0) + park();
    KEEP(total);
}

// known in_a_list: list[0] = undeclared
NOINLINE static void in_a_list(void)
{
    int list[] = {
        K(1),
        park(),
    };
    ESCAPE(list);
}

// known second_round: i = 1; square = undeclared
NOINLINE static void second_round(void)
{
    for (int i = 0; i < K(2); i++) {
        if (i == 1)
            park();
        int square = i * i;
        KEEP(square);
    }
}

// known in_a_loop_head: i = 5
NOINLINE static void in_a_loop_head(void)
{
    for (int i = K(5); i < park(); i++)
        KEEP(i);
}

// known in_a_loop_body: at.next = 6; i = 1
NOINLINE static void in_a_loop_body(void)
{
    struct cursor {
        int next;
    };
    int i;
    for (i = 1; i < K(2); i++) {
        for (struct cursor at = { K(6) }; at.next;)
            at.next = park();
    }
}

#define EACH(at) for (struct cursor at = { K(7) }; at.next; at.next--)

// known in_a_macro: at.next = 7
NOINLINE static void in_a_macro(void)
{
    struct cursor {
        int next;
    };
    EACH(at)
    {
        park();
    }
}

// known just_after: total = 3; list[1] = 2
NOINLINE static void just_after(void)
{
    int list[] = { K(1), K(2) };
    int total = add(list[0], //
                    list[1]);
    park();
    KEEP(total);
}

SCENES(before, during, on_a_later_line, on_the_next_line, after_a_sum, after_a_choice, in_a_list,
       second_round, in_a_loop_head, in_a_loop_body, in_a_macro, just_after)
