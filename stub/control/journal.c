#include "stub/control/journal.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "base/log.h"

struct journal *journal_get(void)
{
    static struct journal *journal;
    if (journal)
        return journal;
    journal = mmap(NULL, sizeof *journal, PROT_READ | PROT_WRITE,
                   MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (journal == MAP_FAILED) {
        log_error(error_system(errno, "cannot map the journal"));
        _exit(EXIT_FAILURE);
    }
    return journal;
}

static void *add(struct journal_pool *pool, void *entries, size_t capacity, const void *entry,
                 size_t size)
{
    for (; pool->first_free < capacity; pool->first_free++) {
        uint64_t *key = (void *)((char *)entries + pool->first_free * size);
        if (*key != 0)
            continue;
        pool->used = MAX(pool->used, pool->first_free + 1);
        /* The key comes last, so that no reader sees half an entry. */
        memcpy(key + 1, (const uint64_t *)entry + 1, size - sizeof *key);
        __atomic_store_n(key, *(const uint64_t *)entry, __ATOMIC_RELEASE);
        return key;
    }
    return NULL;
}

static void drop(struct journal_pool *pool, const void *entries, void *entry, size_t size)
{
    if (!entry)
        return;
    *(uint64_t *)entry = 0;
    pool->first_free =
        MIN(pool->first_free, (size_t)((char *)entry - (const char *)entries) / size);
}

struct journal_process *journal_add_process(struct journal_process entry)
{
    struct journal *journal = journal_get();
    return add(&journal->process_pool, journal->processes, JOURNAL_MAX_PROCESSES, &entry,
               sizeof entry);
}

struct journal_trap *journal_add_trap(struct journal_trap entry)
{
    struct journal *journal = journal_get();
    return add(&journal->trap_pool, journal->traps, JOURNAL_MAX_TRAPS, &entry, sizeof entry);
}

struct debt *journal_add_debt(struct debt entry)
{
    struct journal *journal = journal_get();
    return add(&journal->debt_pool, journal->debts, JOURNAL_MAX_DEBTS, &entry, sizeof entry);
}

void journal_drop_process(struct journal_process *entry)
{
    drop(&journal_get()->process_pool, journal_get()->processes, entry, sizeof *entry);
}

void journal_drop_trap(struct journal_trap *entry)
{
    drop(&journal_get()->trap_pool, journal_get()->traps, entry, sizeof *entry);
}

void journal_drop_debt(struct debt *entry)
{
    drop(&journal_get()->debt_pool, journal_get()->debts, entry, sizeof *entry);
}
