#include "stub/session/activations.h"

#include "base/alloc.h"

void activation_drop_call(struct watched_call *call)
{
    struct activation *activation = call->activation;
    DL_DELETE(activation->calls, call);
    DL_DELETE2(call->watcher->calls, call, older, newer);
    call->watcher->call_count--;
    free(call->kept);
    free(call);
    if (activation->calls)
        return;
    HASH_DEL(*activation->table, activation);
    free(activation);
}

void activation_drop(struct activation *activation)
{
    struct watched_call *call, *next;
    if (activation)
        DL_FOREACH_SAFE(activation->calls, call, next)
            activation_drop_call(call);
}

void activation_add_call(struct activation *activation, struct return_watcher *watcher,
                         uint64_t time_ns, void *kept)
{
    struct watched_call *call = NEW(struct watched_call);
    *call = (struct watched_call){ watcher, time_ns, kept, activation,
                                   .tail_calls = activation->tail_calls };
    DL_PREPEND(activation->calls, call);
    DL_APPEND2(watcher->calls, call, older, newer);
    if (++watcher->call_count > ACTIVATIONS_MAX_CALLS) {
        watcher->lost(watcher, "too many calls have not returned, so the oldest is forgotten");
        activation_drop_call(watcher->calls);
    }
}

struct activation *activations_latest(const struct activations *set, uint64_t cfa)
{
    struct activation *activation;
    HASH_FIND(hh, set->latest, &cfa, sizeof cfa, activation);
    return activation;
}

static struct activation *find_displaced(const struct activations *set, struct activation_key key)
{
    struct activation *activation;
    HASH_FIND(hh, set->displaced, &key, sizeof key, activation);
    return activation;
}

struct activation *activations_find(const struct activations *set, struct activation_key key)
{
    struct activation *latest = activations_latest(set, key.cfa);
    if (latest && latest->key.registers == key.registers)
        return latest;
    return find_displaced(set, key) ?: latest;
}

struct activation *activations_lookalike(const struct activations *set, struct activation_key key)
{
    struct activation *earlier = activations_find(set, key);
    return earlier && earlier->key.registers == key.registers ? earlier : NULL;
}

static void add(struct activation *activation, struct activation **table, size_t key_size)
{
    activation->table = table;
    HASH_ADD(hh, *table, key, key_size, activation);
}

void activations_vacate(struct activations *set, struct activation_key key)
{
    struct activation *latest = activations_latest(set, key.cfa);
    if (latest) {
        HASH_DEL(set->latest, latest);
        add(latest, &set->displaced, sizeof key);
    }
    activation_drop(find_displaced(set, key));
    if (HASH_COUNT(set->displaced) > ACTIVATIONS_MAX_DISPLACED)
        activation_drop(set->displaced);
}

void activations_put(struct activations *set, struct activation *activation)
{
    if (activation->table)
        HASH_DEL(*activation->table, activation);
    activations_vacate(set, activation->key);
    add(activation, &set->latest, sizeof activation->key.cfa);
}

void activations_clear(struct activations *set)
{
    while (set->latest || set->displaced)
        activation_drop(set->latest ?: set->displaced);
}
