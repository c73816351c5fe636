// Results whose place depends on which constructors C++ gives their classes. Each holds its rank.
struct MoveOnly {
    MoveOnly(int n) : n(n)
    {
    }
    MoveOnly(MoveOnly &&) = default;
    int n;
};

#define CLASS(name, member, ...)           \
    struct name {                          \
        name(int n) : first(n)             \
        {                                  \
        }                                  \
        member first;                      \
        __VA_ARGS__                        \
    };                                     \
    [[gnu::noipa]] name make_##name(int n) \
    {                                      \
        return n;                          \
    }

struct Plain {
    Plain(int n) : n(n)
    {
    }
    int n;
};

CLASS(A, Plain)
CLASS(B, Plain, B &operator=(B &&) = default;)
CLASS(C, Plain, C &operator=(C &&) { return *this; })
CLASS(D, Plain, D &operator=(const D &) { return *this; })
CLASS(E, Plain, E(const E &) = delete;)
CLASS(F, Plain, F(F &&) = delete; F(const F &) = default;)
CLASS(G, Plain, G(G &&) = default; G & operator=(G &&) = default;)
CLASS(H, Plain, ~H(){})
CLASS(I, MoveOnly)
CLASS(J, MoveOnly, ~J() = default;)
CLASS(K, MoveOnly, K &operator=(const K &) = delete;)
CLASS(L, MoveOnly, L(const L &) = default;)
CLASS(M, MoveOnly, M(M &&) = default; ~M() = default;)
CLASS(N, Plain, N &operator=(N) { return *this; })

typedef char Small __attribute__((vector_size(4)));

[[gnu::noipa]] Small small(char n)
{
    return Small{ n, n, n, n };
}

int main()
{
    int n = 0;
    auto call = [&](auto... make) { (make(++n), ...); };
    call(make_A, make_B, make_C, make_D, make_E, make_F, make_G, make_H, make_I, make_J, make_K,
         make_L, make_M, make_N);
    return small(0)[0];
}
