// A call that throws.
volatile int sink;

__attribute__((noinline)) static void fail(int code)
{
    throw code;
}

int main()
{
    try {
        fail(3); // throws
        sink = 1;
    } catch (int code) { // catches
        sink = code;
    }
    return sink;
}
