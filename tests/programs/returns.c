/* Calls that end in every way. Each argument names a scenario. For each call of a watched function
 * that returns, the program prints its argument and its result. */
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#ifdef __clang__
#define WATCHED __attribute__((noinline, weak))
#else
#define WATCHED __attribute__((noipa))
#endif

enum {
    TASK_COUNT = 4,
    THREAD_COUNT = 3,
    TURN_COUNT = 20,
    STACK_SIZE = 1 << 16,
};

static long tell(long request, long result)
{
    printf("%ld %ld\n", request, result);
    return result;
}

static void run_threads(long count, void *(*routine)(void *))
{
    pthread_t threads[count];
    for (long i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, routine, (void *)i);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static ucontext_t scheduler, tasks[TASK_COUNT];
static char stacks[TASK_COUNT][STACK_SIZE], shared_stack[STACK_SIZE];
static sem_t turns[THREAD_COUNT];
static int current;

WATCHED long yield(long request)
{
    swapcontext(&tasks[current], &scheduler);
    return request * 7;
}

static void task(void)
{
    for (long request = current * 100L;; request++)
        tell(request, yield(request));
}

static void make_task(int number, char *stack, void (*routine)(void))
{
    getcontext(&tasks[number]);
    tasks[number].uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_SIZE };
    makecontext(&tasks[number], routine, 0);
}

static void *take_turns(void *index)
{
    for (long turn = (long)index; turn < TURN_COUNT; turn += THREAD_COUNT) {
        sem_wait(&turns[turn % THREAD_COUNT]);
        current = (int)(turn % TASK_COUNT);
        swapcontext(&scheduler, &tasks[current]);
        sem_post(&turns[(turn + 1) % THREAD_COUNT]);
    }
    return NULL;
}

/* Each call returns on another thread than it began on. */
static void coroutines(void)
{
    for (int i = 0; i < TASK_COUNT; i++)
        make_task(i, stacks[i], task);
    for (int i = 0; i < THREAD_COUNT; i++)
        sem_init(&turns[i], 0, i == 0);
    run_threads(THREAD_COUNT, take_turns);
}

/* Coroutines take turns on one stack, so calls that are under way together have the same frame. */
static void copied(void)
{
    for (int turn = 0; turn < TURN_COUNT; turn++) {
        current = turn % TASK_COUNT;
        memcpy(shared_stack, stacks[current], STACK_SIZE);
        if (turn < TASK_COUNT)
            make_task(current, shared_stack, task);
        swapcontext(&scheduler, &tasks[current]);
        memcpy(stacks[current], shared_stack, STACK_SIZE);
    }
}

static sigjmp_buf escape, resumptions[TASK_COUNT];
static bool jumps;

WATCHED long suspend(long request)
{
    if (!jumps)
        swapcontext(&tasks[current], &scheduler);
    else if (!sigsetjmp(resumptions[current], 0))
        siglongjmp(escape, 1);
    return request * 7;
}

/* Unless it is optimised, nothing in its registers tells one such task from another. */
static void plain_task(void)
{
    static long count;
    for (;;) {
        long request = count++;
        tell(request, suspend(request));
    }
}

static void lookalikes(void)
{
    for (volatile int turn = 0; turn < TURN_COUNT; turn++) {
        current = turn % TASK_COUNT;
        memcpy(shared_stack, stacks[current], STACK_SIZE);
        if (turn < TASK_COUNT)
            make_task(current, shared_stack, plain_task);
        if (!sigsetjmp(escape, 0)) {
            if (jumps && turn >= TASK_COUNT)
                siglongjmp(resumptions[current], 1);
            swapcontext(&scheduler, &tasks[current]);
        }
        memcpy(stacks[current], shared_stack, STACK_SIZE);
    }
}

static void jumping(void)
{
    jumps = true;
    lookalikes();
}

WATCHED long risky(long request)
{
    if (request % 3 == 1)
        siglongjmp(escape, 1);
    return request + 1000;
}

WATCHED long forward(long request)
{
    return risky(request);
}

/* After a call of forward has been left from within risky, risky returns from the same frame to the
 * same address. */
static void abandoned(void)
{
    static long (*volatile const callees[])(long) = { forward, forward, risky };
    for (volatile long request = 0; request < 9; request++) {
        if (sigsetjmp(escape, 0))
            continue;
        long result = callees[request % 3](request);
        if (request % 3 != 2)
            tell(request, result);
    }
}

WATCHED long ping(long request);

WATCHED long pong(long request)
{
    return request ? ping(request - 1) : 77;
}

long (*volatile next)(long) = pong;

WATCHED long ping(long request)
{
    return next(request);
}

/* One return ends them all. */
static void chain(void)
{
    long result = ping(3);
    for (long request = 0; request <= 3; request++)
        tell(request, result);
}

/* The library's labs, which no compiler can know for it. */
long library_labs(long number) __asm__("labs");

WATCHED long import(long request)
{
    return library_labs(request);
}

/* Many calls that are not watched follow one that is. */
static void others(void)
{
    tell(0, forward(0));
    const volatile unsigned char *code = (const unsigned char *)risky;
    unsigned char trapped = *code;
    for (int i = 0; i < 100; i++)
        risky(0);
    if (*code == trapped && trapped != 0xe9 && trapped != 0xeb) /* A jump stays, and is shut. */
        puts("still trapped");
}

static pthread_barrier_t barrier;

static void *import_twice(void *index)
{
    pthread_barrier_wait(&barrier);
    for (long request = -10 * (long)index - 2; request % 10; request++)
        tell(request, import(request));
    return NULL;
}

/* The loader binds the function for one thread while the others are on their way to it. */
static void imports(void)
{
    pthread_barrier_init(&barrier, NULL, 8);
    run_threads(8, import_twice);
}

volatile long noise;

__attribute__((cold)) WATCHED long rarely(long request)
{
    return noise += request;
}

WATCHED long choose(long request)
{
    switch (risky(request * 3) / 3 - 333) {
    case 0:
        return noise + request;
    case 1:
        return pong(request);
    case 2:
        return rarely(request) * request;
    case 3:
        return forward(request);
    case 4:
        noise = rarely(request);
        return pong(request);
    case 5:
        return noise * 5;
    default: /* So only the table leads to the cold part. */
        __builtin_unreachable();
    }
}

static void cases(void)
{
    for (long request = 0; request < 6; request++)
        tell(request, choose(request));
}

WATCHED long interrupted(long request)
{
    raise(SIGUSR1);
    return request * 2;
}

WATCHED void on_signal(int number)
{
    long turn = noise++;
    if (turn % 4 == 0)
        tell(turn + 100, interrupted(turn + 100));
    else if (turn % 4 == 2)
        siglongjmp(escape, number);
}

/* Handlers on a stack of their own, which call the interrupted function, return, or jump out. */
static void signals(void)
{
    sigaltstack(&(stack_t){ .ss_sp = shared_stack, .ss_size = STACK_SIZE }, NULL);
    struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_ONSTACK | SA_NODEFER };
    sigaction(SIGUSR1, &action, NULL);
    for (volatile long request = 0; request < 6; request++)
        if (!sigsetjmp(escape, 1))
            tell(request, interrupted(request));
}

#ifdef __x86_64__
long falling(long request), branching(long request), popping(long request), leading(long request),
    unusual(long request);

#define FUNCTION(name, code)                                                                     \
    ".globl " name "\n.type " name ", @function\n" name ":\n" code "\n.size " name ", . - " name \
    "\n"

// clang-format off
__asm__(".pushsection .text\n"
        FUNCTION("falling", "inc %rdi") ".balign 16\n"
        FUNCTION("doubling", "lea (%rdi, %rdi), %rax; ret")
        FUNCTION("branching", "test $1, %dil; jnz doubling; mov %rdi, %rax; ret")
        FUNCTION("popping", "lea 5(%rdi), %rax; pop %rcx; jmp *%rcx")
        FUNCTION("looping", "add $3, %rdi; cmp $10, %rdi; jb looping; mov %rdi, %rax; ret")
        FUNCTION("leading", "jmp looping")
        FUNCTION("changing", "inc %rbx; mov %rbx, %rax; ret")
        FUNCTION("unusual", "push %rbx; mov %rdi, %rbx; call changing; pop %rbx; ret")
        FUNCTION("obscure", "lea 1f(%rip), %rax; ret; 1: .byte 0xc3")
        ".popsection");
// clang-format on

static void assembly(void)
{
    for (long request = 0; request < 2; request++) {
        tell(request, falling(request));
        tell(request, branching(request));
        tell(request, popping(request));
        tell(request, leading(request));
        tell(request, unusual(request));
    }
}

static void generated(void)
{
    void *page =
        mmap(NULL, 1, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    next = memcpy(page, "\xc3", 1);
    ping(1);
    next = pong;
    tell(0, ping(0));
}
#elif defined __arm__
long pooled(long request);

__asm__(".pushsection .text; .thumb; .globl pooled; .type pooled, %function\n"
        "pooled: cmp r0, #1; beq 2f; b 1f\n"
        "1: ldr r0, 3f; bx lr\n"
        "2: bl abort; .balign 4\n"
        "3: .word 0x4770bd00\n" /* As code: pop {pc}; bx lr */
        ".size pooled, . - pooled; .popsection");

static void assembly(void)
{
    tell(0, pooled(0));
}
#endif

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        { "coroutines", coroutines }, { "copied", copied },       { "abandoned", abandoned },
        { "chain", chain },           { "imports", imports },     { "others", others },
        { "cases", cases },           { "signals", signals },     { "lookalikes", lookalikes },
        { "jumping", jumping },
#ifdef __x86_64__
        { "assembly", assembly },     { "generated", generated },
#elif defined __arm__
        { "assembly", assembly },
#endif
    };
    for (int i = 1; i < argc; i++)
        for (size_t j = 0; j < sizeof scenarios / sizeof *scenarios; j++)
            if (strcmp(argv[i], scenarios[j].name) == 0)
                scenarios[j].run();
    return 0;
}
