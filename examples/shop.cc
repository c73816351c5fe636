/* The program that the manual's examples look at.
 *
 *   ./shop            two clerks serve requests until it is ended
 *   ./shop N          serves N rounds of requests, and exits
 *   ./shop crash      ships an order to nowhere
 *   ./shop deadlock   two threads lock two accounts in opposite orders
 */
#include <map>
#include <mutex>
#include <optional>
#include <stdio.h>
#include <stdlib.h>
#include <string>
#include <sys/prctl.h>
#include <thread>
#include <unistd.h>

/* Keeps the compiler from merging, cloning or dropping a function of so small a program. */
#define SEPARATE __attribute__((noipa))

struct order {
    char kind;
    double total;
    unsigned urgent : 1;
    order *next;
};

struct request {
    const char *path;
    int quantity;
};

struct item {
    int count;
};

struct account {
    std::mutex lock;
    long cents;
};

template <typename T> struct Ring {
    T slots[4];
    int first, count;
};

std::map<std::string, item> stock = { { "bolt", { 40 } }, { "nut", { 7 } } };
std::optional<int> pending;
Ring<int> recent = { { 3, 0, 1, 2 }, 2, 3 };
order last_order = { 'b', 7.5, 1, nullptr }, first_order = { 'a', 2.5, 0, &last_order };
order *orders = &first_order;
account accounts[2];
int level = 10;

SEPARATE double price(int quantity, double unit)
{
    return quantity * unit;
}

static inline void churn(long turns)
{
    for (volatile long turn = 0; turn < turns; turn = turn + 1)
        continue;
}

SEPARATE double serve(const request *request)
{
    churn(request->quantity * 2000L);
    double total = price(request->quantity, 1.5);
    return total < 100 ? total : total * 0.9;
}

SEPARATE void restock(int amount)
{
    level = amount;
}

static void serve_round()
{
    for (request next : { request{ "/cart", 20 }, { "/cart", 20 }, { "/checkout", 120 } })
        serve(&next);
}

SEPARATE void clerk(bool restocks)
{
    pthread_setname_np(pthread_self(), "clerk");
    for (;; usleep(5000)) {
        serve_round();
        if (restocks)
            restock(level == 10 ? 13 : 10);
    }
}

SEPARATE void rest(int hours)
{
    sleep(hours * 3600);
    asm(""); /* Not a tail call. */
}

static inline void wait_for_delivery(const int *delay)
{
    rest(*delay);
}

SEPARATE void keep_stock(int batch)
{
    for (int delay = 24;;) {
        wait_for_delivery(&delay);
        stock["bolt"].count += batch;
    }
}

SEPARATE void ship(const order *parcel, double *slot)
{
    *slot = parcel->total;
}

SEPARATE void transfer(account *from, account *to)
{
    std::lock_guard<std::mutex> first(from->lock);
    while (to->lock.try_lock()) /* Until the other thread has it. */
        to->lock.unlock();
    std::lock_guard<std::mutex> second(to->lock);
    to->cents += from->cents;
}

int main(int argc, char **argv)
{
    std::string mode = argc > 1 ? argv[1] : "";
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* Lets dwstub attach where Yama is on. */
    if (mode == "crash") {
        ship(orders, nullptr);
    } else if (mode == "deadlock") {
        std::thread other(transfer, &accounts[1], &accounts[0]);
        transfer(&accounts[0], &accounts[1]);
    } else if (argc > 1) {
        for (int rounds = atoi(argv[1]); rounds > 0; rounds--)
            serve_round();
    } else {
        std::thread one(clerk, true), two(clerk, false);
        puts("ready");
        fflush(stdout);
        keep_stock(50);
    }
}
