#include "stub/control/signals.h"

#include "base/alloc.h"
#include "stub/linux/procfs.h"

struct queued_signal {
    siginfo_t info;
    bool sent; /* It is in the kernel's queue again. */
    struct journal_withheld *withheld;
    struct queued_signal *next;
};

siginfo_t signals_describe(const struct thread *thread, int number)
{
    siginfo_t info;
    if (!ptrace_get_siginfo(thread->tid, &info) || info.si_signo != number ||
        siginfo_is_ptrace_event(&info)) {
        info = (siginfo_t){ .si_signo = number, .si_code = SI_USER };
        info.si_pid = getpid();
        info.si_uid = getuid();
    }
    return info;
}

void signals_add(struct thread *thread, int number)
{
    struct queued_signal *signal = NEW(struct queued_signal);
    signal->info = signals_describe(thread, number);
    LL_APPEND(thread->signals, signal);
}

static void forget(struct thread *thread, struct queued_signal *signal)
{
    journal_drop_withheld(signal->withheld);
    LL_DELETE(thread->signals, signal);
    free(signal);
}

/* Standard signals merge while they wait, so any arrival of that number is the one sent. */
static bool is_echo(const struct queued_signal *signal, const siginfo_t *info)
{
    int code_sent = signal->info.si_code < 0 ? signal->info.si_code : SI_TKILL;
    return signal->sent && signal->info.si_signo == info->si_signo &&
           (info->si_signo < FIRST_QUEUED_SIGNAL || info->si_code == code_sent);
}

bool signals_claim(struct thread *thread, const siginfo_t *info)
{
    struct queued_signal *signal = thread->signals;
    while (signal && !is_echo(signal, info))
        signal = signal->next;
    if (!signal)
        return false;
    if (info->si_code != SI_TKILL)
        signal->info = *info; /* It carried its own, or is another that came first. */
    signal->sent = false;
    return true;
}

int signals_deliver(struct thread *thread)
{
    int injected = 0;
    struct queued_signal *signal, *next;
    LL_FOREACH_SAFE(thread->signals, signal, next) {
        if (signal->sent)
            continue;
        if (thread->stop_place == IN_SIGNAL_STOP && !injected) {
            injected = signal->info.si_signo;
            ptrace_set_siginfo(thread->tid, &signal->info);
            forget(thread, signal);
        } else {
            signal->sent = signal_resend(thread->group, thread->tid, &signal->info);
            if (signal->sent)
                journal_drop_withheld(TAKE(signal->withheld));
        }
    }
    return injected;
}

uint64_t signals_in_hand(const struct thread *thread)
{
    uint64_t queued = 0;
    for (const struct queued_signal *signal = thread->signals; signal; signal = signal->next)
        queued |= signal->sent ? 0 : SIGNAL_BIT(signal->info.si_signo);
    return queued;
}

bool signals_take_effect(const struct thread *thread)
{
    const uint64_t ignored_by_default =
        SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH);
    uint64_t queued = signals_in_hand(thread);
    struct procfs_status status;
    return queued && procfs_read_status(thread->tid, &status) &&
           queued & (status.caught_signals | ~(status.ignored_signals | ignored_by_default));
}

void signals_mask(struct thread *thread)
{
    struct journal_withheld entry = { .tid = (uint64_t)thread->tid };
    if (!thread->withheld_mask && ptrace_get_signal_mask(thread->tid, &entry.mask) &&
        (thread->withheld_mask = journal_add_withheld(&entry)))
        ptrace_set_signal_mask(thread->tid, entry.mask | ~FAULT_SIGNALS);
}

bool signals_postpone(struct thread *thread)
{
    bool any = false;
    for (struct queued_signal *signal = thread->signals; signal; signal = signal->next) {
        any |= !signal->sent;
        struct journal_withheld entry = { .tid = (uint64_t)thread->tid, .signal = signal->info };
        if (!signal->sent && !signal->withheld)
            signal->withheld = journal_add_withheld(&entry);
    }
    return any;
}

void signals_unmask(struct thread *thread)
{
    if (thread->withheld_mask)
        ptrace_set_signal_mask(thread->tid, thread->withheld_mask->mask);
    journal_drop_withheld(TAKE(thread->withheld_mask));
}

void signals_free(struct thread *thread)
{
    signals_unmask(thread);
    while (thread->signals)
        forget(thread, thread->signals);
}

bool signals_is_caught(const struct thread *thread, int number)
{
    struct procfs_status status;
    return procfs_read_status(thread->tid, &status) && status.caught_signals & SIGNAL_BIT(number);
}

/* Clients take any SIGTRAP for a debugger's, but some runtimes work by their own. */
int signals_owed(const struct thread *thread)
{
    int signal = event_signal(&thread->last_event);
    uint64_t dropped = thread->process->control->policy.dropped_signals;
    if (!signal || !(dropped & SIGNAL_BIT(signal)))
        return signal;
    return signal == SIGTRAP && signals_is_caught(thread, signal) ? signal : 0;
}
