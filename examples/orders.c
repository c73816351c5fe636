/* Prices orders from its input, one quantity a line. Built with -O2, little of what it does is
 * left in memory: `discount` is inlined, `rate` points at a variable that has no address, and
 * `id` is gone from its register by the time that the program waits for a line. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

struct order {
    int id;
    const char *item;
    double unit_price;
};

static int revenue_cents;

__attribute__((noipa)) static int read_quantity(const struct order *order)
{
    char line[16] = "";
    printf("How many %s?\n", order->item);
    fflush(stdout);
    return read(STDIN_FILENO, line, sizeof line - 1) > 0 ? atoi(line) : 0;
}

static inline double discount(const struct order *order, const int *rate)
{
    int quantity = read_quantity(order);
    return quantity * order->unit_price * (100 - *rate) / 100;
}

__attribute__((noipa)) static int take_order(int id)
{
    struct order order = { id, "widgets", 2.5 };
    int percent = 10;
    double total = discount(&order, &percent);
    revenue_cents += (int)(total * 100);
    return total > 0;
}

int main(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* Lets the demo attach where Yama is on. */
    for (int id = 1001; take_order(id); id++)
        continue;
    printf("Revenue: %d cents\n", revenue_cents);
    return 0;
}
