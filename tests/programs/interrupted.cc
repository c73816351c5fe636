// Unwinds out of signal handlers that have interrupted a probe. Each line of input is a scenario.
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#include <atomic>

#define APART extern "C" __attribute__((noipa))

static const int WANTED = 30; // Signals in dwstub's code, for a scenario.
static std::atomic<int> inside, lost, destroyed;
static uintptr_t areas[8][2], outer_address, fault_address;
static void (*when_inside)();
static volatile long sink;

struct Guard {
    ~Guard()
    {
        destroyed++;
    }
};

APART long work(long turn)
{
    return sink = turn * 3 + 1;
}

#ifdef __x86_64__
// Only a short jump fits before its loop, and leads to the padding after it.
asm(".text; .p2align 4; .type cramped, @function; cramped: .cfi_startproc\n"
    "xor %eax, %eax; 1: inc %eax; cmp $3, %eax; jb 1b; ret\n"
    ".cfi_endproc; .size cramped, . - cramped; .p2align 4\n"
    ".type roomy, @function; roomy: .cfi_startproc; ret; .cfi_endproc; .size roomy, 1");
extern "C" void cramped();
#endif

static void find_areas()
{
    char line[512];
    FILE *maps = fopen("/proc/self/maps", "re");
    for (int count = 0; count < 8 && fgets(line, sizeof line, maps);) {
        if (!strstr(line, "dwstub-code"))
            continue;
        char *dash;
        areas[count][0] = strtoul(line, &dash, 16);
        areas[count++][1] = strtoul(dash + 1, nullptr, 16);
    }
    fclose(maps);
}

static uintptr_t pc_in(const void *context)
{
    const mcontext_t &machine = static_cast<const ucontext_t *>(context)->uc_mcontext;
#ifdef __x86_64__
    return machine.gregs[REG_RIP];
#else
    return machine.pc;
#endif
}

static bool is_inside(uintptr_t pc)
{
    for (auto &area : areas) {
        if (pc >= area[0] && pc < area[1])
            return true;
    }
    return false;
}

static _Unwind_Reason_Code look_for_outer(_Unwind_Context *context, void *found)
{
    *static_cast<bool *>(found) |= _Unwind_GetIP(context) == outer_address;
    return _URC_NO_REASON;
}

static void trace_back()
{
    bool found = false;
    _Unwind_Backtrace(look_for_outer, &found);
    lost += !found;
}

static void start_timer(long microseconds)
{
    itimerval timer = { {}, { 0, microseconds } };
    setitimer(ITIMER_REAL, &timer, nullptr);
}

APART void on_signal(int number, siginfo_t *, void *context)
{
    bool has_come_inside = is_inside(pc_in(context));
    inside += has_come_inside;
    if (number == SIGSEGV) {
        fault_address = pc_in(context);
        throw 7;
    }
    if (has_come_inside || number == SIGTRAP)
        when_inside();
    if (number == SIGALRM)
        start_timer(200);
}

APART void spin()
{
    start_timer(200);
    for (long turn = 0; inside < WANTED; turn++)
        work(turn);
}

APART void trace_back_often()
{
    outer_address = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
    when_inside = trace_back;
#ifdef __x86_64__
    struct sigaction action = {};
    action.sa_sigaction = [](int, siginfo_t *, void *context) {
        static_cast<ucontext_t *>(context)->uc_mcontext.gregs[REG_EFL] ^= 0x100; // The trap flag
    };
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGUSR1, &action, nullptr);
    kill(getpid(), SIGUSR1);
    work(-1);
    cramped();
    kill(getpid(), SIGUSR1);
    inside = 0;
#endif
    spin();
    start_timer(0);
}

// The load has been moved, and the handler is in the very function behind the trampoline.
APART long load(const volatile long *pointer, long kept)
{
    try {
        return *pointer;
    } catch (int thrown) {
        return kept + thrown;
    }
}

static void throw_from_faults()
{
    for (long i = 0; i < WANTED; i++)
        lost += load(nullptr, i) != i + 7;
}

static void mask_timer(int how)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGALRM);
    pthread_sigmask(how, &set, nullptr);
}

static void *be_cancelled(void *)
{
    Guard guard;
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr); // NOLINT(cert-pos47-c)
    mask_timer(SIG_UNBLOCK);
    spin();
    return nullptr;
}

static void cancel_threads()
{
    when_inside = [] { pthread_cancel(pthread_self()); };
    mask_timer(SIG_BLOCK);
    for (int i = 0; i < WANTED; i++) {
        pthread_t thread;
        pthread_create(&thread, nullptr, be_cancelled, nullptr);
        pthread_join(thread, nullptr);
    }
    lost += WANTED - destroyed.exchange(0);
    start_timer(0);
    mask_timer(SIG_UNBLOCK);
}

APART void stay_inside()
{
    outer_address = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
    when_inside = [] {
        puts("staying");
        getchar();
        trace_back();
        inside = WANTED;
        when_inside = [] {};
    };
    spin();
    start_timer(0);
}

int main()
{
    struct sigaction action = {};
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_RESTART;
    for (int number : (int[]){ SIGALRM, SIGTRAP, SIGSEGV })
        sigaction(number, &action, nullptr);
    setlinebuf(stdout);
    load(nullptr, 0);
    printf("ready %#lx\n", fault_address);
    for (char line[32]; fgets(line, sizeof line, stdin); inside = lost = 0) {
        find_areas();
        if (strcmp(line, "backtrace\n") == 0)
            trace_back_often();
        else if (strcmp(line, "throw\n") == 0)
            throw_from_faults();
        else if (strcmp(line, "cancel\n") == 0)
            cancel_threads();
        else if (strcmp(line, "stay\n") == 0)
            stay_inside();
        printf("%s, %d lost\n", inside >= WANTED ? "inside" : "outside", lost.load());
    }
}
