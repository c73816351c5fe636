#include "stub/guard/journal.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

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

size_t journal_max_processes(void)
{
    struct rlimit files = { RLIM_INFINITY, RLIM_INFINITY };
    getrlimit(RLIMIT_NOFILE, &files);
    return MIN(files.rlim_cur / 2, (rlim_t)JOURNAL_MAX_PROCESSES);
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

#define DEFINE_KIND(kind, entries)                                                             \
    struct journal_##kind *journal_add_##kind(const struct journal_##kind *entry)              \
    {                                                                                          \
        struct journal *journal = journal_get();                                               \
        return add(&journal->kind##_pool, journal->entries, COUNT_OF(journal->entries), entry, \
                   sizeof *entry);                                                             \
    }                                                                                          \
                                                                                               \
    void journal_drop_##kind(struct journal_##kind *entry)                                     \
    {                                                                                          \
        drop(&journal_get()->kind##_pool, journal_get()->entries, entry, sizeof *entry);       \
    }

DEFINE_KIND(process, processes)
DEFINE_KIND(trap, traps)
DEFINE_KIND(withheld, withhelds)
DEFINE_KIND(transfer, transfers)
DEFINE_KIND(loan, loans)
