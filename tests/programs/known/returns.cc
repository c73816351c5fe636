/* Small classes: C++ returns some in registers, and must return the others in memory. */
#define RETURNS(name, ...)                                     \
    struct name##_type {                                       \
        typedef name##_type self;                              \
        int a;                                                 \
        name##_type(int number) : a(number)                    \
        {                                                      \
        }                                                      \
        __VA_ARGS__                                            \
    };                                                         \
    __attribute__((noinline)) name##_type name()               \
    {                                                          \
        return name##_type(7);                                 \
    }                                                          \
    __attribute__((constructor)) static void call_##name(void) \
    {                                                          \
        name();                                                \
    }

// known plain: $retval.a = 7
RETURNS(plain, int get() { return a; })
// known defaulted: $retval.a = 7
RETURNS(defaulted, defaulted_type(const self &) = default; ~defaulted_type() = default;)
// known only_moved: $retval.a = 7
RETURNS(only_moved, only_moved_type(const self &) = delete; only_moved_type(self &&) = default;)
// known large_destroyed: $retval.a = 7
RETURNS(large_destroyed, ~large_destroyed_type(){})
// known large_copied: $retval.a = 7
RETURNS(large_copied, large_copied_type(const self &other) : a(other.a){})
// known large_pinned: $retval.a = 7
RETURNS(large_pinned, large_pinned_type(const self &) = delete;)
// known large_virtual: $retval.a = 7
RETURNS(large_virtual, virtual void call(){})

int main()
{
    return 0;
}
