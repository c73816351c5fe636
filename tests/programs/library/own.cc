// Types of the user's own, which own.natvis describes.
#include <memory>
#include <string>
#include <vector>

#include "../ready.h"

namespace shop
{
inline namespace v2
{
enum State {
    OPEN,
    CLOSED
};

struct Money {
    long cents;
};

struct Name {
    const char *characters;
    unsigned length;
};

struct Order {
    Name customer;
    Money total;
    State state;
    std::vector<int> lines;
};

struct Rush : Order {
    int hours;
};

template <typename T, int Room> struct Buffer {
    int used;
    alignas(T) char bytes[Room * sizeof(T)];
};

template <typename T> struct Ring {
    T *slots;
    unsigned room, first, count;
};

template <typename T> struct Node {
    Node *left, *right;
    T value;
};

template <typename T> struct List {
    void *head;
};

template <typename T> struct Tree {
    Node<T> *root;
    int count;
};

struct Table {
    struct Slot {
        const char *key;
        int value;
    } slots[4];
};

template <typename Derived> struct Sized {
    int size() const;
};

struct Grid : Sized<Grid> {
    short cells[6];
    int rows, columns;
};

template <typename T, int Rows, int Columns> struct Matrix {
    T first;
};

template <typename T> struct Handle {
    T *target;
};

struct Endless {
    int unused;
};

struct Renamed {
    int now;
};
} // namespace v2
} // namespace shop

using namespace shop;

Order order{ { "Annabel", 3 }, { 1250 }, OPEN, { 4, 5 } };
Rush rush{ { { "Bob", 3 }, { -5 }, CLOSED, {} }, 2 };
Buffer<int, 4> buffer{ 2, { 7, 0, 0, 0, 8 } };
int slots[] = { 3, 0, 1, 2 };
Ring<int> ring{ slots, 4, 2, 3 };
Node<long> leaves[] = { { nullptr, nullptr, 1 }, { nullptr, nullptr, 3 } },
           top{ leaves, leaves + 1, 2 };
List<long> list{ &top };
Tree<long> tree{ &top, 3 };
Table table{ { { "ann", 1 }, {}, {}, { "bob", 2 } } };
Matrix<unsigned char, -3, 2> matrix;
Matrix<int, 3, 1> column;
Grid grid{ {}, { 1, 2, 3, 4, 5, 6 }, 2, 3 };
Handle<Order> handle{ &order };
Endless endless;
Renamed renamed{ 9 };

__attribute__((noinline)) int place(const Order &placed)
{
    return (int)placed.total.cents; // placing
}

char plenty[30000];

int main()
{
    announce_ready();
    getchar();
    return place(rush) + place(order) != 1245;
}
