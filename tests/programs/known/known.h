/* Programs whose variables have known values. Each scene runs in a thread of its own until it
 * reaches park() or faults, so that one snapshot shows them all. A comment such as
 *
 *     // known FUNCTION: count = 7; point.x = 1; list[2] = 3; name = "text"; call = <symbol>
 *
 * states the values in the frame of that function. `p^` is what an implicit pointer points to,
 * and `undeclared` a value that has that mark. */
#pragma once

#define NOINLINE __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

#ifdef __cplusplus
extern "C" {
#endif

/* The number, in a way that the compiler cannot see through. */
extern volatile int one;
#define K(number) ((number) * one)

/* Keeps a value, or an object in memory, alive up to here. */
extern volatile long sink;
#define KEEP(value) (sink = (long)(value))
#define ESCAPE(object) ({ __asm__ volatile("" : : "r"(&(object)) : "memory"); })

/* Writing through it interrupts a function with all its registers intact. */
extern volatile int *volatile nowhere;

/* Never returns, although the compiler thinks that it may. It destroys the argument registers. */
int park(void);

/* Each file lists its scenes. */
void add_scenes(void (*const *list)(void));

#define SCENES(...)                                             \
    __attribute__((constructor)) static void list_scenes(void)  \
    {                                                           \
        static void (*const list[])(void) = { __VA_ARGS__, 0 }; \
        add_scenes(list);                                       \
    }

#ifdef __cplusplus
}
#endif
